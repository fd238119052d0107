// When and where each attempt ran: a band for each worker, with maps coloured by how near they were to their data.

import { h, s, t } from "./dom.js";
import { elapsed } from "./jobs.js";
import { duration, number } from "./parts.js";

/** @typedef {import("./api.js").Attempt} Attempt */

const [WIDTH, LEFT, RIGHT, AXIS, ROW, BAND_GAP] = [1280, 130, 30, 26, 24, 8];
/** More bars than this are drawn as one shape for each colour, without labels. */
const MAX_SEPARATE_BARS = 1000;

/** @param {string} locality */
export function localityName(locality) {
  return kinds()[locality];
}

/** @returns {Record<string, string>} */
function kinds() {
  return {
    NodeLocal: t("node-local", "节点本地"),
    RackLocal: t("rack-local", "机架本地"),
    OffRack: t("off-rack", "跨机架"),
    m: t("map with no place", "无位置偏好的 map"),
    r: "reduce",
    c: t("commit", "提交"),
    a: t("abort", "清理"),
    stopped: t("failed, killed or lost", "失败、终止或丢失"),
  };
}

/** @param {Attempt} it */
function kindOf(it) {
  return it.state === "Succeeded" || it.state === "Running" ? (it.locality ?? it.attempt.split("_")[3]) : "stopped";
}

/**
 * Deals attempts into rows, so that none in a row overlap.
 * @param {Attempt[]} attempts
 */
function intoRows(attempts) {
  /** @type {Attempt[][]} */
  const rows = [];
  for (const attempt of attempts.toSorted((a, b) => a.start_micros - b.start_micros)) {
    const free = rows.find((row) => (row[row.length - 1].end_micros ?? Infinity) <= attempt.start_micros);
    if (free) free.push(attempt);
    else rows.push([attempt]);
  }
  return rows;
}

/**
 * The legend and the chart.
 * @param {import("./api.js").JobReport} report
 */
export function timeline({ summary, attempts }) {
  const span = Math.max(elapsed(summary), 1);
  const x = (/** @type {number} */ micros) => LEFT + (micros / span) * (WIDTH - LEFT - RIGHT);
  const order = (/** @type {Attempt} */ it) => `${it.rack} ${it.worker}`;
  const byWorker = [...Map.groupBy(attempts, order)].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));

  const bands = [];
  /** @type {{it: Attempt, x: number, y: number, width: number}[]} */
  const bars = [];
  let top = AXIS;
  for (const [, ofWorker] of byWorker) {
    const isMap = (/** @type {Attempt} */ it) => it.attempt.includes("_m_");
    const rows = [...intoRows(ofWorker.filter(isMap)), ...intoRows(ofWorker.filter((it) => !isMap(it)))];
    const height = Math.max(rows.length, 1.6) * ROW + 8;
    bands.push(
      s("rect", { class: "band", y: top, width: WIDTH, height, rx: 8 }),
      s("text", { x: 12, y: top + height / 2 - 1, class: "name" }, ofWorker[0].worker),
      s("text", { x: 12, y: top + height / 2 + 14, class: "small" }, ofWorker[0].rack),
    );
    rows.forEach((row, index) => {
      const y = top + (height - rows.length * ROW) / 2 + index * ROW + 1;
      for (const it of row) bars.push({ it, x: x(it.start_micros - summary.start_micros), y, width: Math.max(x(elapsed(it)) - LEFT - 1, 0.5) });
    });
    top += height + BAND_GAP;
  }

  const byKind = Map.groupBy(bars, (bar) => kindOf(bar.it));
  const outline = (/** @type {typeof bars[number]} */ bar) => `M${bar.x.toFixed(1)} ${bar.y}h${bar.width.toFixed(1)}v${ROW - 2}H${bar.x.toFixed(1)}z`;
  const separately = (/** @type {typeof bars[number]} */ { it, x, y, width }) => {
    const [, , , letter, index] = it.attempt.split("_");
    const label = "mr".includes(letter) ? letter + Number(index) : kinds()[letter];
    const title = s("title", {}, `${it.attempt}\n${kinds()[kindOf(it)]} · ${duration(elapsed(it))}`);
    const text = width > label.length * 8 + 6 && s("text", { x: x + 5, y: y + 15.5, class: "on-bar" }, label);
    return s("g", {}, title, s("rect", { class: `bar ${kindOf(it)}`, x, y, width, height: ROW - 2, rx: 3 }), text);
  };
  const shapes =
    bars.length <= MAX_SEPARATE_BARS
      ? bars.map(separately)
      : [...byKind].map(([kind, same]) => s("path", { class: `bar ${kind}`, d: same.map(outline).join("") }));

  const grid = ticks(span).flatMap((micros) => [
    s("line", { x1: x(micros), x2: x(micros), y1: AXIS - 4, y2: top - BAND_GAP }),
    s("text", { x: x(micros), y: AXIS - 10, class: "small", "text-anchor": "middle" }, duration(micros)),
  ]);
  const legend = Object.entries(kinds()).map(([kind, name]) => {
    const count = byKind.get(kind)?.length ?? 0;
    return count > 0 && h("span", {}, h("i", { class: `chip bar ${kind}` }), `${name} `, h("b", {}, number(count)));
  });
  const attributes = { class: "timeline", viewBox: `0 0 ${WIDTH} ${top}`, role: "img", "aria-label": t("Timeline", "时间线") };
  return [h("div", { class: "legend" }, ...legend), s("svg", attributes, ...bands, ...grid, ...shapes)];
}

/**
 * About eight round times.
 * @param {number} span
 */
function ticks(span) {
  const unit = span > 120e6 ? 60e6 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(span / unit / 8));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((candidate) => span / candidate <= 10) ?? span;
  return Array.from({ length: Math.floor(span / step) + 1 }, (_, index) => index * step);
}

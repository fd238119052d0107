// Two jobs side by side, such as one with its combiner and one without.

import { call } from "./api.js";
import { fill, h, t, tint } from "./dom.js";
import { fetchReplay } from "./job.js";
import { elapsed, stateBadge } from "./jobs.js";
import { address, duration, number, size } from "./parts.js";
import { picture } from "./replay.js";

/** @typedef {import("./api.js").JobReport} JobReport */

/** These differ between any two jobs. */
const UNREMARKABLE = ["mapreduce.output.fileoutputformat.outputdir", "minidfs.job.report"];

/** @param {import("./parts.js").Visit} visit */
export async function showComparison({ root, query }) {
  const ids = [query.get("a") ?? "", query.get("b") ?? ""];
  const reports = await Promise.all(ids.map((job) => call("GetJobReport", { job })));
  const replays = await Promise.all(ids.map(fetchReplay));

  /** @type {(label: string, value: (report: JobReport) => number, show: (value: number) => string) => HTMLElement} */
  const measure = (label, value, show) => {
    const values = reports.map(value);
    const bar = (/** @type {number} */ amount, /** @type {number} */ side) => {
      const style = `width: ${(amount / Math.max(...values, 1)) * 60}%; ${tint(side)}`;
      return h("div", { class: "measure" }, h("i", { style }), h("b", {}, show(amount)));
    };
    return h("div", { class: "figure" }, h("span", { class: "muted" }, label), ...values.map(bar));
  };
  const counter = (/** @type {string} */ name) => (/** @type {JobReport} */ report) =>
    report.status.counters["Map-Reduce Framework"]?.[name] ?? 0;
  const figures = [
    measure(t("Map output records", "map 输出记录"), counter("Map output records"), number),
    measure(t("Spilled records", "溢写记录"), counter("Spilled Records"), number),
    measure(t("Shuffled bytes", "shuffle 字节"), counter("Reduce shuffle bytes"), size),
    measure(t("Reduce input records", "reduce 输入记录"), counter("Reduce input records"), number),
    measure(t("Output records", "输出记录"), counter("Reduce output records"), number),
    measure(t("Time", "用时"), (report) => elapsed(report.summary), duration),
  ];

  const sides = reports.map(({ summary: job, settings }, side) => {
    const own = Object.entries(settings).filter(([name, value]) => reports[1 - side].settings[name] !== value && !UNREMARKABLE.includes(name));
    const title = h("h2", { class: "key", style: tint(side) }, h("a", { href: address("job", { id: job.id }) }, job.name));
    const heading = h("div", { class: "controls" }, title, stateBadge(job.state), ...own.map((pair) => h("code", {}, pair.join("="))));
    return h("section", { class: "panel" }, heading, picture(replays[side], 0.45));
  });
  const both = h("div", { class: "sides" }, ...sides);
  const enlarge = h("input", { type: "checkbox", onchange: () => both.classList.toggle("large") });
  const choice = h("label", { class: "controls muted end" }, enlarge, t("Larger, one above the other", "放大，上下排列"));
  const heading = h("div", { class: "controls" }, h("h1", {}, t("Two jobs", "作业对比")), choice);
  fill(root, heading, h("div", { class: "figures" }, ...figures), both);
}

// Replays a job's dataflow step by step. The picture and the words come ready-made from the job's trace.

import { fill, h, t, tint } from "./dom.js";

/** @typedef {{key: string, value: string, partition: number | null}} TracedRecord */
/**
 * @typedef {object} Step
 * @property {string} task
 * @property {string} stage
 * @property {string} explanation
 * @property {[number, string] | null} buffer How full the buffer was, from 0 to 1, and its size.
 * @property {TracedRecord[] | null} records
 */
/** @typedef {{title: string, language: string, svg: string, reduces: number, spill_fraction: number, steps: Step[]}} Replay */

const STEP_MILLISECONDS = 1800;
/** A taller picture scrolls instead of shrinking to the height of the window. */
const TALLEST_FITTED = 800;

/**
 * The picture alone. It shrinks to fit the page, but not so far that it cannot be read.
 * @param {Replay} replay
 * @param {number} leastScale
 */
export function picture(replay, leastScale = 0.65) {
  const svg = new DOMParser().parseFromString(replay.svg, "image/svg+xml").documentElement;
  const width = Number(svg.getAttribute("width"));
  const height = Number(svg.getAttribute("height"));
  const toFit = height > TALLEST_FITTED ? "100%" : `min(100%, var(--room) * ${width / height})`;
  svg.style.width = `clamp(${width * leastScale}px, ${toFit}, ${width * 1.5}px)`;
  return h("div", { class: "picture", tabindex: 0, role: "group", "aria-label": replay.title }, svg);
}

/**
 * The picture with its controls. It opens on the whole job.
 * @param {Replay} replay
 */
export function player(replay) {
  const whole = replay.steps.length;
  const frame = picture(replay);
  const groups = [...frame.querySelectorAll(".step")];
  const caption = h("div", { class: "caption", "aria-live": "polite" });
  const counter = h("span", { class: "muted count" });
  const slider = h("input", { type: "range", min: 0, max: whole, "aria-label": t("Step", "步骤") });
  const play = h("button", { class: "primary play", onclick: () => (timer ? pause() : start()) });
  let position = whole;
  let timer = 0;

  /** @param {number} wanted */
  function show(wanted) {
    position = Math.max(0, Math.min(whole, wanted));
    slider.value = String(position);
    counter.textContent = position < whole ? `${position + 1} / ${whole}` : t(`${whole} steps`, `共 ${whole} 步`);
    groups.forEach((group, index) => {
      group.classList.toggle("ahead", index > position);
      group.classList.toggle("now", index === position);
    });
    const step = replay.steps[position];
    const hint = t("Play the job, use the arrow keys, or click a step.", "播放作业，或用方向键、点击来查看每一步。");
    const key = t(
      "Each arrow gives its records and bytes. With several reduces, a record's colour is that of its reduce.",
      "箭头上是记录数和字节数。有多个 reduce 时，记录的颜色表示它要去哪个 reduce。",
    );
    fill(caption, ...(step ? describe(step, replay) : [h("p", {}, hint), h("span", { class: "muted" }, key)]));
    const [card, view] = [groups[position]?.querySelector(".card"), frame.getBoundingClientRect()];
    if (card) {
      const { x, y, width, height } = card.getBoundingClientRect();
      frame.scrollBy(x + width / 2 - view.x - view.width / 2, y + height / 2 - view.y - view.height / 2);
    }
  }

  function start() {
    show(position >= whole ? 0 : position + 1);
    play.textContent = t("Pause", "暂停");
    timer = window.setInterval(() => {
      show(position + 1);
      if (position === whole || !frame.isConnected) pause();
    }, STEP_MILLISECONDS);
  }

  function pause() {
    clearInterval(timer);
    timer = 0;
    play.textContent = t("Play", "播放");
  }

  /** @param {number} wanted */
  function go(wanted) {
    pause();
    show(wanted);
  }

  const [back, forward] = [() => go(position - 1), () => go(position === whole ? 0 : position + 1)];
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  groups.forEach((group, index) => group.addEventListener("click", () => go(index)));
  const controls = h(
    "div",
    { class: "controls" },
    play,
    h("button", { onclick: back }, t("Back", "上一步")),
    h("button", { onclick: forward }, t("Next", "下一步")),
    slider,
    counter,
  );
  const root = h("section", { class: "panel player" }, controls, caption, frame);
  root.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: back, ArrowRight: forward }[event.key];
    if (!move || event.target === slider || event.altKey) return;
    event.preventDefault();
    move();
  });
  go(whole);
  return root;
}

/**
 * @param {Step} step
 * @param {Replay} replay
 */
function describe(step, replay) {
  /** @param {TracedRecord} record */
  const chip = ({ key, value, partition }) => {
    const bound = replay.reduces > 1 && partition !== null;
    const attributes = { class: "record", style: bound ? tint(partition) : "" };
    return h("span", attributes, h("b", {}, key), ` ${value}`, bound && h("small", {}, `→ r${partition}`));
  };
  return [
    h("p", {}, h("b", {}, `${step.task} · ${step.stage}`), " ", step.explanation),
    h("div", { class: "records" }, step.buffer && gauge(...step.buffer, replay), ...(step.records ?? []).map(chip)),
  ];
}

/**
 * The map's buffer, filling to the level at which it spilled.
 * @param {number} level
 * @param {string} size
 * @param {Replay} replay
 */
function gauge(level, size, replay) {
  const limit = `${Math.round(replay.spill_fraction * 100)}%`;
  return h(
    "span",
    { class: "buffer" },
    h("span", { class: "level", style: `width: ${Math.min(level, 1) * 100}%` }),
    h("span", { class: "limit", style: `left: ${limit}` }, limit),
    h("span", { class: "label" }, t(`buffer of ${size}`, `缓冲区 ${size}`)),
  );
}

/**
 * The whole of the page that `minidfs job trace --format html` writes.
 * @param {Replay} replay
 */
export function showAlone(replay) {
  document.documentElement.lang = replay.language;
  document.title = replay.title;
  document.querySelector("main")?.append(h("h1", {}, replay.title), player(replay));
  document.querySelector("button")?.focus();
}

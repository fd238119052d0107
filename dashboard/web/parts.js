// What the views share: links, numbers, tables, errors, and looking again.

import { fill, h, t } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/**
 * A view fills `root`. `signal` is aborted when the user goes elsewhere.
 * @typedef {{root: HTMLElement, query: URLSearchParams, signal: AbortSignal}} Visit
 */

const POLL_MILLISECONDS = 700;

/**
 * @param {string} view
 * @param {Record<string, string>} query
 */
export function address(view, query = {}) {
  return `#/${view}?${new URLSearchParams(query)}`.replace(/\?$/, "");
}

/** Draws the current view afresh. */
export function reload() {
  window.dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {unknown} problem Null takes the message away. */
export function complain(problem) {
  const box = /** @type {HTMLElement} */ (document.getElementById("alert"));
  const unreachable = t("The master does not answer. Is the cluster running?", "master 没有响应。集群还在运行吗？");
  const isNetwork = problem instanceof TypeError && /fetch|network|load failed/i.test(problem.message);
  box.textContent = isNetwork ? unreachable : problem instanceof Error ? problem.message : "";
  box.hidden = problem === null;
}

/**
 * Runs `look` now and then again and again, until it returns false or the user leaves. A slow look is made less often.
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean>} look
 */
export async function poll(signal, look) {
  for (let failed = false, again = true; again && !signal.aborted; ) {
    const start = performance.now();
    try {
      if (!document.hidden) again = await look();
      if (failed) complain(null);
      failed = false;
    } catch (problem) {
      if (!signal.aborted) complain(problem);
      failed = true;
    }
    const pause = Math.max(POLL_MILLISECONDS, 4 * (performance.now() - start));
    if (again) await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/**
 * A function that says whether its argument differs from the last one. Drawing only then keeps selections and hovers.
 * @returns {(value: unknown) => boolean}
 */
export function changeDetector() {
  let last = "";
  return (value) => last !== (last = JSON.stringify(value));
}

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} english The singular.
 * @param {string} chinese With its measure word.
 */
export function counted(count, english, chinese) {
  return `${number(count)} ${t(count === 1 ? english : `${english}s`, chinese)}`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 5);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${"KMGTP"[power - 1]}iB`;
}

/** @param {number} micros */
export function duration(micros) {
  if (micros < 1e6) return `${Number((micros / 1e3).toFixed(micros < 1e4 ? 1 : 0))} ms`;
  return micros < 120e6 ? `${Number((micros / 1e6).toFixed(1))} s` : `${Number((micros / 60e6).toFixed(1))} min`;
}

/** @param {number} milliseconds */
export function time(milliseconds) {
  const local = new Date(milliseconds - new Date(milliseconds).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? "" : local.toISOString().slice(0, 19).replace("T", " ");
}

/**
 * @param {string[]} headings One that starts with `>` heads a column of numbers.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const align = (/** @type {number} */ column) => ({ class: headings[column].startsWith(">") && "number" });
  const head = headings.map((heading, column) => h("th", align(column), heading.replace(/^>/, "")));
  const body = rows.map((row) => h("tr", {}, ...row.map((cell, column) => h("td", align(column), cell))));
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body)));
}

/**
 * Buttons that move through a long list. A list that fits one page gets none.
 * @param {number} first
 * @param {number} perPage
 * @param {number} total
 * @param {(first: number) => unknown} go
 */
export function pager(first, perPage, total, go) {
  const [back, forward] = [() => go(first - perPage), () => go(first + perPage)];
  return (
    total > perPage &&
    h(
      "div",
      { class: "controls" },
      h("button", { "data-key": "earlier", disabled: first === 0, onclick: back }, t("Earlier", "上一页")),
      h("button", { "data-key": "later", disabled: first + perPage >= total, onclick: forward }, t("Later", "下一页")),
      h("span", { class: "muted" }, `${number(first + 1)}–${number(Math.min(first + perPage, total))} / ${number(total)}`),
    )
  );
}

/**
 * Fills `root` with one page of a table, and remembers the page from one filling to the next.
 * @template Item
 * @param {HTMLElement} root
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => Child[]} row
 */
export function fillPaged(root, headings, items, row) {
  const [perPage, first] = [100, Number(root.dataset.first ?? 0)];
  const go = (/** @type {number} */ wanted) => {
    root.dataset.first = String(wanted);
    fillPaged(root, headings, items, row);
  };
  fill(root, pager(first, perPage, items.length, go), table(headings, items.slice(first, first + perPage).map(row)));
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {string | false} mood `good`, `warn` or `bad`.
 */
export function figure(label, value, mood = false) {
  return h("div", { class: "figure" }, h("b", { class: mood }, value), h("span", { class: "muted" }, label));
}

/**
 * @param {string} mood
 * @param {string} text
 */
export const badge = (mood, text) => h("span", { class: `badge ${mood}` }, text);

/**
 * What a view shows while there is nothing to see: a sentence, and the command that would change that.
 * @param {string} sentence
 * @param {string} command
 */
export function nothingYet(sentence, command) {
  return h("p", { class: "empty muted" }, sentence, " ", h("code", {}, command));
}

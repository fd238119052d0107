// One job: its progress, and a tab each for its dataflow, its timeline, its counters and its logs.

import { call } from "./api.js";
import { fill, h, t } from "./dom.js";
import { elapsed, progress, stateBadge } from "./jobs.js";
import { address, changeDetector, duration, fillPaged, number, pager, poll, table } from "./parts.js";
import { player } from "./replay.js";
import { localityName, timeline } from "./timeline.js";

/** @typedef {import("./api.js").JobReport} JobReport */
/** @typedef {(report: JobReport) => unknown} Tab Called with each new report. */

const ATTEMPTS_PER_LOG_PAGE = 20;

/** @param {import("./parts.js").Visit} visit */
export async function showJob({ root, query, signal }) {
  const id = query.get("id") ?? "";
  /** @type {[string, string, (body: HTMLElement) => Tab][]} */
  const tabs = [
    ["dataflow", t("Dataflow", "数据流"), dataflowTab],
    ["timeline", t("Timeline", "时间线"), timelineTab],
    ["counters", t("Counters", "计数器"), countersTab],
    ["logs", t("Logs", "日志"), (body) => logsTab(body, query.get("attempt"))],
  ];
  const current = tabs.find(([name]) => name === query.get("tab")) ?? tabs[0];
  const links = tabs.map(([tab, label]) => h("a", { href: address("job", { id, tab }), "aria-current": tab === current[0] && "page" }, label));
  const [heading, body] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  fill(root, heading, h("nav", { class: "tabs" }, ...links), body);

  const update = current[2](body);
  await poll(signal, async () => {
    const report = await call("GetJobReport", { job: id });
    const { summary: job, status } = report;
    const title = [h("h1", {}, job.name), stateBadge(job.state), h("span", { class: "muted" }, `${job.user} · ${duration(elapsed(job))}`)];
    const bars = h("span", { class: "controls end" }, "map", progress(job, "map"), "reduce", progress(job, "reduce"));
    fill(heading, h("div", { class: "controls" }, ...title, bars), status.diagnosis && h("pre", { class: "bad" }, status.diagnosis));
    await update(report);
    return job.state === "Running";
  });
}

/** @param {string} job */
export function fetchReplay(job) {
  return call("GetReplay", { job, language: t("en", "zh") });
}

/**
 * @param {HTMLElement} body
 * @returns {Tab}
 */
function dataflowTab(body) {
  const hasChanged = changeDetector();
  return async ({ summary: job }) => {
    if (hasChanged([job.state, job.maps_done, job.reduces_done])) fill(body, player(await fetchReplay(job.id)));
  };
}

/**
 * @param {HTMLElement} body
 * @returns {Tab}
 */
function timelineTab(body) {
  const [chart, list] = [h("section", { class: "panel" }), h("section", { class: "panel" })];
  fill(body, chart, list);
  const headings = t("Attempt,State,Worker,Locality,>Start,>Time,Note", "尝试,状态,Worker,本地性,>开始,>用时,备注").split(",");
  return (report) => {
    const { id, start_micros: start } = report.summary;
    fill(chart, ...timeline(report));
    fillPaged(list, headings, report.attempts, (it) => [
      h("a", { href: address("job", { id, tab: "logs", attempt: it.attempt }), "data-key": it.attempt }, it.attempt),
      stateBadge(it.state),
      it.worker,
      it.locality && localityName(it.locality),
      duration(it.start_micros - start),
      duration(elapsed(it)),
      it.note,
    ]);
  };
}

/**
 * @param {HTMLElement} body
 * @returns {Tab}
 */
function countersTab(body) {
  return ({ status, settings }) => {
    const groups = Object.entries(status.counters).map(([group, values]) =>
      table([group, ">"], Object.entries(values).map(([name, value]) => [name, number(value)])),
    );
    const panel = (/** @type {HTMLElement} */ content) => h("section", { class: "panel" }, content);
    const ofSettings = table([t("Settings", "设置"), ""], Object.entries(settings));
    fill(body, h("div", { class: "columns" }, ...groups.map(panel)), panel(ofSettings));
  };
}

/**
 * Attempts that failed come first.
 * @param {HTMLElement} body
 * @param {string | null} only
 * @returns {Tab}
 */
function logsTab(body, only) {
  const hasChanged = changeDetector();
  let first = 0;
  /** @param {JobReport} report */
  const update = async (report) => {
    const all = report.attempts.filter((it) => only === null || it.attempt === only);
    all.sort((a, b) => Number(b.state === "Failed") - Number(a.state === "Failed"));
    const shown = all.slice(first, first + ATTEMPTS_PER_LOG_PAGE);
    const logs = await call("GetLogs", { job: report.summary.id, attempts: shown.map((it) => it.attempt) });
    if (!hasChanged([logs, all.length, shown.map((it) => it.attempt + it.state)])) return;
    const entry = (/** @type {import("./api.js").Attempt} */ { attempt, state, worker, note }) => {
      const log = logs.find((it) => it.attempt === attempt);
      const stream = (/** @type {"stdout" | "stderr"} */ name) =>
        log?.[name] ? [h("small", { class: "muted" }, name), h("pre", { tabindex: 0 }, log[name])] : [];
      const facts = [worker, note, !log && t("printed nothing", "没有输出")].filter(Boolean).join(" · ");
      const title = h("div", { class: "controls" }, h("h3", {}, attempt), stateBadge(state), h("span", { class: "muted" }, facts));
      return h("section", { class: "panel" }, title, ...stream("stdout"), ...stream("stderr"));
    };
    const turnTo = (/** @type {number} */ wanted) => {
      first = wanted;
      return update(report);
    };
    fill(body, pager(first, ATTEMPTS_PER_LOG_PAGE, all.length, turnTo), ...shown.map(entry));
  };
  return update;
}

// The list of jobs, from which two can be picked for a comparison.

import { call, masterNow } from "./api.js";
import { fill, h, t } from "./dom.js";
import { address, badge, changeDetector, duration, fillPaged, nothingYet, number, poll, time } from "./parts.js";

/** @typedef {import("./api.js").JobSummary} JobSummary */

/** @param {string} state That of a job or of an attempt. */
export function stateBadge(state) {
  /** @type {Record<string, [string, string]>} */
  const looks = {
    Running: ["busy", t("running", "运行中")],
    Succeeded: ["good", t("succeeded", "成功")],
    Failed: ["bad", t("failed", "失败")],
    Killed: ["warn", t("killed", "已终止")],
    Lost: ["warn", t("lost", "输出丢失")],
  };
  return badge(...looks[state]);
}

/** @param {{start_micros: number, end_micros: number | null}} span */
export function elapsed(span) {
  return Math.max(0, (span.end_micros ?? masterNow() * 1000) - span.start_micros);
}

/**
 * @param {JobSummary} job
 * @param {"map" | "reduce"} kind
 */
export function progress(job, kind) {
  const bar = h("progress", { value: job[`${kind}s`] && job[`${kind}_progress`], "aria-label": kind });
  return h("span", { class: "progress" }, bar, `${number(job[`${kind}s_done`])} / ${number(job[`${kind}s`])}`);
}

/** @param {import("./parts.js").Visit} visit */
export async function showJobs({ root, signal }) {
  /** @type {Set<string>} */
  const picked = new Set();
  const openComparison = () => {
    const [a, b] = [...picked].sort();
    location.hash = address("compare", { a, b });
  };
  const compare = h("button", { class: "primary", disabled: true, onclick: openComparison }, t("Compare", "对比"));
  const hint = h("span", { class: "muted end" }, t("Tick two jobs to set them side by side", "勾选两个作业，并排对比"));
  const list = h("section", { class: "panel" });
  fill(root, h("div", { class: "controls" }, h("h1", {}, t("Jobs", "作业")), hint, compare), list);

  const row = (/** @type {JobSummary} */ job) => {
    const pick = () => {
      if (!picked.delete(job.id)) picked.add(job.id);
      compare.disabled = picked.size !== 2;
    };
    return [
      h("input", { type: "checkbox", checked: picked.has(job.id), "data-key": `pick ${job.id}`, "aria-label": job.id, onchange: pick }),
      h("a", { href: address("job", { id: job.id }), "data-key": job.id }, job.name || job.id),
      h("span", { class: "muted" }, job.id),
      stateBadge(job.state),
      progress(job, "map"),
      progress(job, "reduce"),
      time(job.start_micros / 1000),
      duration(elapsed(job)),
    ];
  };
  const headings = t(",Name,Id,State,Maps,Reduces,Started,>Time", ",名称,编号,状态,Map,Reduce,开始时间,>用时").split(",");
  const hasChanged = changeDetector();
  await poll(signal, async () => {
    const jobs = await call("ListJobs", {});
    if (!hasChanged(jobs) && jobs.every((job) => job.state !== "Running")) return true;
    if (jobs.length > 0) fillPaged(list, headings, jobs, row);
    else fill(list, nothingYet(t("No job has run yet.", "还没有运行过作业。"), "minidfs jar examples wordcount /input /output"));
    return true;
  });
}

// The cluster by rack, with each worker's replicas. Kill a worker and its blocks appear on the others.

import { call, masterNow } from "./api.js";
import { fill, h, t, tint } from "./dom.js";
import { address, badge, changeDetector, complain, counted, figure, nothingYet, number, poll, size } from "./parts.js";

/** @typedef {import("./api.js").DataNode} DataNode */
/** @typedef {{id: number, path: string, file: number, index: number, workers: string[], isShort: boolean}} Chip */

const MAX_BLOCKS = 120;
const MAX_BLOCKS_OF_A_FILE = 40;
const MAX_FILES = 16;
const QUIET_AFTER_SECONDS = 4;
/** How long a new replica stays marked. */
const FRESH_MILLISECONDS = 8000;

/** @param {import("./parts.js").Visit} visit */
export async function showCluster({ root, query, signal }) {
  const path = query.get("path") ?? "/";
  const [figures, racks, legend] = ["figures", "racks", "legend"].map((name) => h("div", { class: name }));
  const field = h("input", { value: path, size: 14, spellcheck: "false" });
  field.addEventListener("change", () => (location.hash = address("cluster", { path: field.value || "/" })));
  const chooser = h("label", { class: "controls" }, t("Blocks under", "显示此路径下的块"), field);
  fill(root, figures, h("div", { class: "controls" }, chooser, legend), racks);
  racks.addEventListener("pointerover", ({ target }) => {
    const block = target instanceof HTMLElement && target.dataset.block;
    for (const chip of racks.querySelectorAll(".chip")) chip.classList.toggle("twin", chip.getAttribute("data-block") === block);
  });

  const hasChanged = changeDetector();
  const freshness = freshnessTracker();
  /** @type {Map<string, number>} When this page killed a worker. The NameNode takes some seconds to notice. */
  const killed = new Map();
  /** @type {Map<string, Chip[]>} What each worker held when it was last alive. */
  const held = new Map();
  await poll(signal, async () => {
    const [report, trackers, local, chips] = await Promise.all([
      call("GetClusterReport", { min_live: 0, wait: { secs: 0, nanos: 0 } }),
      call("ListTrackers", {}),
      call("ListLocalWorkers"),
      findChips(path),
    ]);
    const isFresh = freshness(chips);
    const workers = report.nodes.filter((status) => status.alive || status.service !== "Decommissioned").map((status) => {
      const name = status.node.id;
      if (status.last_heard_ms > (killed.get(name) ?? 0) + 500) killed.delete(name);
      if (status.alive) held.set(name, chips.filter((chip) => chip.workers.includes(name)));
      const silence = Math.round((masterNow() - status.last_heard_ms) / 1000);
      return {
        status: { ...status, last_heard_ms: 0, storage: { used_bytes: status.storage.used_bytes } },
        silence: status.alive && (killed.has(name) || silence >= QUIET_AFTER_SECONDS) ? Math.max(silence, 1) : 0,
        tracker: trackers.find((tracker) => tracker.worker === name),
        isLocal: local.includes(name),
        chips: (held.get(name) ?? []).map((chip) => ({ ...chip, isFresh: isFresh(chip, name) })),
      };
    });
    if (!hasChanged([{ ...report, nodes: [] }, workers])) return true;

    workers.sort((a, b) => a.status.node.id.localeCompare(b.status.node.id, "en", { numeric: true }));
    const byRack = [...Map.groupBy(workers, (worker) => worker.status.node.rack)].sort(([a], [b]) => a.localeCompare(b));
    const rack = (/** @type {[string, Worker[]]} */ [name, members]) =>
      h("section", { class: "rack" }, h("h2", {}, name), ...members.map((worker) => drawWorker(worker, killed)));
    fill(racks, ...byRack.map(rack));
    fill(figures, ...summarise(report, workers.length));
    fill(legend, ...drawLegend(chips, report.blocks));
    return true;
  });
}

/**
 * The first blocks of the first files under a path.
 * @param {string} path
 * @returns {Promise<Chip[]>}
 */
async function findChips(path) {
  if (!(await call("GetFileStatus", { path, with_locations: false }))) return [];
  const { entries } = await call("Inspect", { path, with_blocks: true });
  const files = entries.filter((entry) => entry.blocks.length > 0).slice(0, MAX_FILES);
  const chips = files.flatMap(({ status, blocks }, file) =>
    blocks.slice(0, files.length > 1 ? MAX_BLOCKS_OF_A_FILE : MAX_BLOCKS).map(({ block, live, leaving }, index) => ({
      id: block.id,
      path: status.path,
      file,
      index,
      workers: [...live, ...leaving],
      isShort: live.length < status.replication,
    })),
  );
  return chips.slice(0, MAX_BLOCKS);
}

/** Tells which replicas are recent copies of a block that the page knew already. */
function freshnessTracker() {
  /** @type {Map<number, Map<string, number>>} When each block was first seen on each worker. */
  let arrivals = new Map();
  return (/** @type {Chip[]} */ chips) => {
    const now = Date.now();
    const update = (/** @type {Chip} */ chip) => {
      const known = arrivals.get(chip.id);
      return new Map(chip.workers.map((worker) => [worker, known ? (known.get(worker) ?? now) : 0]));
    };
    arrivals = new Map(chips.map((chip) => [chip.id, update(chip)]));
    return (/** @type {Chip} */ chip, /** @type {string} */ worker) =>
      now - (arrivals.get(chip.id)?.get(worker) ?? 0) < FRESH_MILLISECONDS;
  };
}

/**
 * @param {import("./api.js").ClusterReport} report
 * @param {number} workerCount
 */
function summarise(report, workerCount) {
  const alive = report.nodes.filter((status) => status.alive);
  const [short, missing] = [report.under_replicated_blocks, report.missing_blocks];
  return [
    figure(t("workers alive", "存活的 worker"), `${alive.length} / ${workerCount}`, alive.length < workerCount && "bad"),
    figure(t("files", "文件"), number(report.files)),
    figure(t("blocks", "数据块"), number(report.blocks)),
    figure(t("stored, with replicas", "已用空间（含副本）"), size(alive.reduce((sum, it) => sum + it.storage.used_bytes, 0))),
    figure(t("under-replicated", "副本不足的块"), number(short), short > 0 ? "warn" : "good"),
    figure(t("missing", "丢失的块"), number(missing), missing > 0 ? "bad" : "good"),
    report.safe_mode !== null && figure(report.safe_mode, t("Safe mode", "安全模式"), "warn"),
  ];
}

/**
 * @typedef {object} Worker
 * @property {DataNode} status
 * @property {number} silence Seconds without a heartbeat, once that is worth a mention.
 * @property {import("./api.js").Tracker | undefined} tracker
 * @property {boolean} isLocal
 * @property {(Chip & {isFresh: boolean})[]} chips
 */

/**
 * @param {Worker} worker
 * @param {Map<string, number>} killed
 */
function drawWorker({ status, silence, tracker, isLocal, chips }, killed) {
  const name = status.node.id;
  const isUp = status.alive && silence === 0;
  const toggle = async () => {
    complain(null);
    await call("SwitchWorker", { name, on: !isUp });
    if (isUp) killed.set(name, masterNow());
    else killed.delete(name);
  };
  const action = isUp ? t("Kill", "杀掉") : t("Start", "启动");
  const slots = (/** @type {"map" | "reduce"} */ kind) => {
    const [all, busy] = [tracker?.slots[kind] ?? 0, tracker?.busy[kind] ?? 0];
    const dots = Array.from({ length: Math.min(all, 16) }, (_, slot) => h("i", { class: slot < busy && "busy" }));
    return h("span", { class: "slots", role: "img", "aria-label": `${kind} ${busy} / ${all}` }, kind, ...dots);
  };
  const drawChip = (/** @type {Worker["chips"][number]} */ chip) => {
    const classes = `chip ${chip.isShort ? "short" : ""} ${chip.isFresh ? "fresh" : ""}`;
    const title = `${chip.path}, blk_${chip.id}: ${chip.workers.join(", ")}`;
    return h("span", { class: classes, style: tint(chip.file), title, "data-block": chip.id }, String(chip.index));
  };
  return h(
    "article",
    { class: `panel worker ${isUp ? "" : "down"}`, "aria-label": name },
    h(
      "div",
      { class: "controls" },
      h("h3", {}, name),
      stateOf(status, silence),
      isLocal && h("button", { class: "end", "data-key": name, "aria-label": `${action} ${name}`, onclick: toggle }, action),
    ),
    h("div", { class: "chips" }, ...chips.map(drawChip)),
    h(
      "div",
      { class: "controls muted" },
      status.alive
        ? `${counted(status.replica_count, "replica", "个副本")} · ${size(status.storage.used_bytes)}`
        : t("Its replicas no longer count.", "它的副本已不再计入。"),
      isUp && h("span", { class: "end" }, slots("map"), slots("reduce")),
    ),
  );
}

/**
 * @param {DataNode} status
 * @param {number} silence
 */
function stateOf(status, silence) {
  if (!status.alive) return badge("bad", t("dead", "已死亡"));
  if (silence > 0) return badge("warn", t(`no heartbeat for ${silence} s`, `${silence} 秒没有心跳`));
  if (status.service === "Decommissioning") return badge("warn", t("decommissioning", "退役中"));
  if (status.service === "Decommissioned") return badge("warn", t("decommissioned", "已退役"));
  return badge("good", t("alive", "存活"));
}

/**
 * @param {Chip[]} chips
 * @param {number} blockCount
 */
function drawLegend(chips, blockCount) {
  if (chips.length === 0) return [nothingYet(t("No blocks here yet.", "这里还没有数据块。"), "minidfs -put a.txt /")];
  const files = [...new Map(chips.map((chip) => [chip.path, chip.file]))];
  return [
    ...files.map(([path, file]) => h("a", { href: address("files", { path }) }, h("i", { class: "chip", style: tint(file) }), path)),
    h("span", { class: "end" }, h("i", { class: "chip fresh" }), t("just copied", "刚复制")),
    h("span", {}, h("i", { class: "chip short" }), t("too few replicas", "副本不足")),
    chips.length < blockCount && h("span", { class: "muted" }, t(`${chips.length} blocks shown`, `显示了 ${chips.length} 个块`)),
  ];
}

// One file's blocks against its splits. The master plans them with the code that jobs use; this only draws.

import { call } from "./api.js";
import { fill, h, t, tint } from "./dom.js";
import { counted, number, pager, size, table } from "./parts.js";

/** @typedef {import("./api.js").Layout} Layout */
/** @typedef {import("./api.js").Split} Split */
/** @typedef {import("./dom.js").Child} Child */

const SPLITS_SHOWN = 12;
const MAX_BLOCKS_DRAWN = 200;
const MAX_BLOCKS_LABELLED = 16;
const MAX_BYTES_DRAWN = 130;
/** The slider stops short of the planner's limit. */
const MAX_SPLITS = 100_000;
const SLIDER_STEPS_PER_DOUBLING = 8;

/**
 * @param {import("./api.js").FileStatus} file
 * @param {Uint8Array} head The file's first bytes.
 */
export function splitsPanel(file, head) {
  const least = Math.ceil(file.length / MAX_SPLITS);
  const sizes = sliderSizes(least, file);
  const usual = Math.max(least, Math.min(file.block_size, file.length));
  const label = t("Split size", "分片大小");
  const slider = h("input", { type: "range", max: sizes.length - 1, value: sizes.indexOf(usual), "aria-label": label });
  const field = h("input", { type: "number", min: least, value: usual, "aria-label": t("Split size in bytes", "分片字节数") });
  const [summary, body] = [h("h2", { "aria-live": "polite" }), h("div", { class: "stack" })];
  let [first, isBusy, isStale] = [0, false, false];

  /** Asks one question at a time, however fast the slider moves. */
  async function draw() {
    isStale = true;
    while (isStale && !isBusy) {
      [isStale, isBusy] = [false, true];
      const bytes = Math.min(Math.max(least, Math.round(field.valueAsNumber) || usual), Number.MAX_SAFE_INTEGER);
      const question = { path: file.path, split_bytes: bytes, first, count: SPLITS_SHOWN };
      const layout = await call("DescribeSplits", question).finally(() => (isBusy = false));
      const [blocks, splits] = [counted(layout.block_count, "block", "个块"), counted(layout.split_count, "split", "个分片")];
      const [blockSize, splitSize] = [size(file.block_size), size(bytes)];
      summary.textContent = t(`${blocks} of ${blockSize}, ${splits} of ${splitSize}`, `${blocks}（每块 ${blockSize}），${splits}（每片 ${splitSize}）`);
      slider.ariaValueText = splitSize;
      fill(body, drawTracks(layout, head), drawTable(layout), pager(question.first, SPLITS_SHOWN, layout.split_count, turnTo));
    }
  }

  /** @param {number} wanted */
  function turnTo(wanted) {
    first = wanted;
    return draw();
  }

  slider.addEventListener("input", () => {
    field.valueAsNumber = sizes[slider.valueAsNumber];
    return turnTo(0);
  });
  field.addEventListener("input", () => {
    slider.valueAsNumber = sizes.findLastIndex((bytes) => bytes <= field.valueAsNumber);
    return turnTo(0);
  });
  draw();
  const controls = h("div", { class: "controls sizing" }, summary, h("span", { class: "muted" }, label), slider, field, "B");
  return h("section", { class: "panel" }, controls, body);
}

/**
 * Sizes that grow by a constant factor, with the block size among them.
 * @param {number} least
 * @param {import("./api.js").FileStatus} file
 */
function sliderSizes(least, { length, block_size: blockSize }) {
  const count = Math.ceil(Math.log2(length) * SLIDER_STEPS_PER_DOUBLING);
  const ladder = Array.from({ length: count }, (_, step) => Math.round(2 ** (step / SLIDER_STEPS_PER_DOUBLING)));
  const sizes = new Set([...ladder, least, blockSize, length]);
  return [...sizes].filter((bytes) => bytes >= least && bytes <= length).sort((a, b) => a - b);
}

/**
 * Rows to one scale, with a line down through them wherever a split ends.
 * @param {Layout} layout
 * @param {Uint8Array} head
 */
function drawTracks({ blocks, splits, compressed }, head) {
  const start = splits[0].offset;
  const end = Math.max(...splits.map((split) => Math.max(split.offset + split.length, split.records_offset + split.records_length)));
  const share = (/** @type {number} */ bytes) => `${(bytes / (end - start)) * 100}%`;
  /** @type {(offset: number, length: number, kind: string, colour: number, ...children: Child[]) => HTMLElement} */
  const piece = (offset, length, kind, colour, ...children) => {
    const [left, right] = [Math.max(offset, start), Math.min(offset + length, end)];
    const style = `left: ${share(left - start)}; width: ${share(right - left)}; ${tint(colour)}`;
    return h("div", { class: `piece ${kind}`, style, title: `${number(offset)} + ${number(length)}` }, ...children);
  };
  /** @type {(kind: string, title: string, hint: string, pieces: Child[]) => HTMLElement[]} */
  const track = (kind, title, hint, pieces) => [
    h("div", { class: "title" }, h("b", {}, title), h("small", { class: "muted" }, hint)),
    h("div", { class: `track ${kind}` }, ...pieces, ...(kind === "splits" || kind === "bytes" ? cuts() : [])),
  ];
  const cuts = () => splits.map(({ offset, length }) => offset + length).filter((edge) => edge < end).map((edge) => piece(edge, 0, "cut", 0));

  const drawBlock = (/** @type {import("./api.js").Block} */ { index, offset, length, workers }) => {
    if (blocks.length > MAX_BLOCKS_LABELLED) return piece(offset, length, "block", 0, String(index));
    const replicas = workers.toSorted().map((worker) => h("small", {}, worker));
    return piece(offset, length, "block", 0, h("b", {}, t(`block ${index}`, `块 ${index}`)), ...replicas);
  };
  const blockPieces =
    blocks.length > MAX_BLOCKS_DRAWN ? [piece(start, end - start, "block", 0, counted(blocks.length, "block", "个块"))] : blocks.map(drawBlock);
  const splitPieces = splits.map(({ offset, length, map }) => piece(offset, length, "split", map, t(`split ${map}`, `分片 ${map}`)));
  const owning = splits.filter((split) => split.records_length > 0);
  const recordPieces = owning.flatMap(({ offset, length, records_offset: from, records_length: owned, map, straddler }) => [
    piece(from, owned, "owned", map, `map ${map}`),
    straddler && piece(offset + length, from + owned - offset - length, "past", map),
  ]);
  const ownerOf = (/** @type {number} */ at) => owning.findLast((split) => split.records_offset <= at);
  const bytePieces = () =>
    characters(head, start, end).map(([at, length, text]) => piece(at, length, ownerOf(at) ? "byte" : "byte foreign", ownerOf(at)?.map ?? 0, text));
  const hasBytes = !compressed && end - start <= MAX_BYTES_DRAWN && end <= head.length;
  return h(
    "div",
    { class: "tracks" },
    ...track("blocks", t("Blocks", "数据块"), t("where bytes are stored", "字节存在哪里"), blockPieces),
    ...track("splits", t("Splits", "分片"), t("what each map is given", "分给每个 map 的范围"), splitPieces),
    ...(hasBytes ? track("bytes", t("Text", "内容"), t("↵ ends a record", "↵ 是记录的结尾"), bytePieces()) : []),
    ...(compressed ? [] : track("owners", t("Records read", "实际读取"), t("hatched: past its split", "斜线：越过分片的部分"), recordPieces)),
  );
}

/**
 * The offset, length and look of each UTF-8 character that starts in a range.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} end
 */
function characters(bytes, start, end) {
  /** @type {[number, number, string][]} */
  const found = [];
  for (let at = start, length; at < end; at += length) {
    for (length = 1; length < 4 && bytes[at] >= 0xc0 && bytes[at + length] >> 6 === 2; ) length++;
    const text = new TextDecoder().decode(bytes.subarray(at, at + length));
    found.push([at, length, bytes[at] === 10 ? "↵" : bytes[at] < 32 ? String.fromCodePoint(0x2400 + bytes[at]) : text]);
  }
  return found;
}

/** @param {Layout} layout */
function drawTable({ splits, compressed }) {
  const range = (/** @type {number} */ offset, /** @type {number} */ length) => `${number(offset)} – ${number(offset + length)}`;
  const describeReads = (/** @type {import("./api.js").Straddler} */ { reads }) => {
    const [{ block, workers }, bytes] = [reads[0], size(reads.reduce((sum, read) => sum + read.bytes, 0))];
    const [where, last] = [workers.toSorted().join(", "), block + reads.length - 1];
    if (last > block) return t(`${bytes} of blocks ${block} to ${last}`, `块 ${block} 到 ${last} 的 ${bytes}`);
    return t(`${bytes} of block ${block}, on ${where}`, `块 ${block} 的 ${bytes}，位于 ${where}`);
  };
  const row = (/** @type {Split} */ { map, offset, length, records_offset: from, records_length: owned, straddler }) => [
    h("span", { class: "key", style: tint(map) }, `map ${map}`),
    range(offset, length),
    compressed ? t("compressed", "压缩文件") : owned > 0 ? range(from, owned) : t("nothing", "无"),
    straddler && h("code", { style: tint(map) }, straddler.before, h("mark", {}, straddler.after)),
    straddler && describeReads(straddler),
  ];
  const headings = t("Task,Split,Records,Its last record,Read past the split", "任务,分片,记录,最后一条记录,越过分片读取");
  return table(headings.split(","), splits.map(row));
}

// Browsing: a folder a page at a time, or one file with its blocks, its splits and its first bytes.

import { call, send, webhdfs } from "./api.js";
import { fill, h, t } from "./dom.js";
import { address, complain, counted, nothingYet, reload, size, table, time } from "./parts.js";
import { splitsPanel } from "./splits.js";

/** @typedef {import("./api.js").FileStatus} FileStatus */

const ROWS = 200;
const PREVIEW_BYTES = 16 * 1024;
const BLOCK_SIZES = [16, 64, 1024, 2 ** 20, 2 ** 24];
/** Each block is synced on each of its replicas, so a large file in tiny blocks would take hours. */
const MAX_UPLOAD_BLOCKS = 10_000;

const nameOf = (/** @type {string} */ path) => path.slice(path.lastIndexOf("/") + 1);
const childOf = (/** @type {string} */ folder, /** @type {string} */ name) => `${folder.replace(/\/$/, "")}/${name}`;

/** @param {import("./parts.js").Visit} visit */
export async function showFiles({ root, query }) {
  const path = query.get("path") ?? "/";
  const heading = h("div", { class: "controls" }, breadcrumbs(path));
  fill(root, heading);
  const status = await call("GetFileStatus", { path, with_locations: false });
  if (!status) throw new Error(t(`${path} does not exist.`, `${path} 不存在。`));
  if (status.is_folder) {
    heading.append(folderTools(path));
    root.append(await listing(status, query.get("after") ?? ""));
    return;
  }
  const facts = [size(status.length), counted(status.replication, "replica", "个副本"), status.owner, time(status.modified_ms)];
  heading.append(h("span", { class: "muted" }, facts.join(" · ")), h("span", { class: "controls end" }, ...actions(status)));
  if (status.length === 0) {
    root.append(h("p", { class: "panel muted" }, t("The file is empty, so it has no blocks.", "这是空文件，没有数据块。")));
    return;
  }
  const head = send(webhdfs(path, { op: "OPEN", length: String(PREVIEW_BYTES) })).then((reply) => reply.arrayBuffer());
  const bytes = new Uint8Array(await head);
  root.append(splitsPanel(status, bytes), preview(status, bytes));
}

/** @param {string} path */
function breadcrumbs(path) {
  const names = path.split("/").filter(Boolean);
  const link = (/** @type {string} */ label, /** @type {number} */ depth) =>
    depth === names.length ? label : h("a", { href: address("files", { path: `/${names.slice(0, depth).join("/")}` }) }, label);
  const below = names.flatMap((name, index) => [h("span", { class: "muted" }, " / "), link(name, index + 1)]);
  return h("h1", {}, link(t("Files", "文件"), 0), ...below);
}

/** @param {string} folder */
function folderTools(folder) {
  const choices = BLOCK_SIZES.map((bytes) => h("option", { value: bytes }, size(bytes)));
  const blockSize = h("select", {}, h("option", { value: "" }, t("default", "默认")), ...choices);
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const upload = h("button", { class: "primary", onclick: () => picker.click() }, t("Upload", "上传"));
  picker.addEventListener("change", async () => {
    upload.disabled = true;
    try {
      for (const file of picker.files ?? []) {
        upload.textContent = t(`Uploading ${file.name}…`, `正在上传 ${file.name}…`);
        await put(childOf(folder, file.name), file, blockSize.value);
      }
      reload();
    } catch (problem) {
      reload();
      complain(problem);
    }
  });
  const makeFolder = async () => {
    const name = prompt(t("Name of the new folder", "新文件夹的名称"));
    if (!name) return;
    await call("Mkdirs", { path: childOf(folder, name), mode: 0o777, umask: 0o022, create_parents: true });
    reload();
  };
  return h(
    "span",
    { class: "controls end" },
    h("button", { onclick: makeFolder }, t("New folder", "新建文件夹")),
    h("label", { class: "controls muted" }, t("Block size", "块大小"), blockSize),
    upload,
    picker,
  );
}

/**
 * @param {string} path
 * @param {File} file
 * @param {string} blockSize Empty for the cluster's own.
 */
async function put(path, file, blockSize) {
  if (await call("GetFileStatus", { path, with_locations: false })) {
    throw new Error(t(`${path} exists already. Delete it first.`, `${path} 已存在，请先删除。`));
  }
  if (blockSize && file.size / Number(blockSize) > MAX_UPLOAD_BLOCKS) {
    throw new Error(t(`${file.name} would have too many blocks. Choose larger ones.`, `${file.name} 的块太多，请选择更大的块。`));
  }
  await send(webhdfs(path, { op: "CREATE", ...(blockSize && { blocksize: blockSize }) }), { method: "PUT", body: file });
}

/**
 * @param {FileStatus} folder
 * @param {string} after
 */
async function listing({ path, child_count: total }, after) {
  const page = await call("GetListing", { path, start_after: after, with_locations: false });
  const entries = page.entries.slice(0, ROWS);
  const left = page.remaining + page.entries.length - entries.length;
  const row = (/** @type {FileStatus} */ entry) => [
    h("a", { href: address("files", { path: entry.path }), class: entry.is_folder && "folder" }, nameOf(entry.path)),
    entry.is_folder ? counted(entry.child_count, "item", "项") : size(entry.length),
    !entry.is_folder && String(entry.replication),
    !entry.is_folder && size(entry.block_size),
    entry.owner,
    time(entry.modified_ms),
    h("span", { class: "actions" }, ...actions(entry)),
  ];
  const headings = t("Name,>Size,>Replicas,>Block size,Owner,Modified,>", "名称,>大小,>副本数,>块大小,所有者,修改时间,>");
  const field = h("input", { value: after, spellcheck: "false" });
  field.addEventListener("change", () => (location.hash = address("files", { path, after: field.value })));
  const next = address("files", { path, after: nameOf(entries.at(-1)?.path ?? "") });
  return h(
    "section",
    { class: "panel" },
    entries.length < total &&
      h(
        "div",
        { class: "controls" },
        h("a", { class: "button", href: address("files", { path }) }, t("First", "第一页")),
        left > 0 && h("a", { class: "button", href: next }, t("Later", "下一页")),
        h("label", { class: "controls muted" }, t("Names after", "从此名称之后开始"), field),
        h("span", { class: "muted end" }, counted(total, "item", "项")),
      ),
    total > 0
      ? table(headings.split(","), entries.map(row))
      : nothingYet(t("This folder is empty. Upload a file, or run", "这个文件夹是空的。上传文件，或运行"), "minidfs -put FILE FOLDER"),
  );
}

/** @param {FileStatus} status */
function actions({ path, is_folder: isFolder }) {
  const name = nameOf(path);
  const remove = async () => {
    const question = isFolder
      ? t(`Delete ${path} and everything in it for good?`, `永久删除 ${path} 及其中的全部内容？`)
      : t(`Delete ${path} for good?`, `永久删除 ${path}？`);
    if (!confirm(question)) return;
    await call("Delete", { path, recursive: isFolder });
    const parent = address("files", { path: path.slice(0, -name.length - 1) || "/" });
    if (location.hash === parent) reload();
    else location.hash = parent;
  };
  const [download, erase] = [t("Download", "下载"), t("Delete", "删除")];
  const href = webhdfs(path, { op: "OPEN" });
  return [
    !isFolder && h("a", { class: "button", href, download: name, "aria-label": `${download} ${name}` }, download),
    h("button", { onclick: remove, "aria-label": `${erase} ${name}` }, erase),
  ];
}

/**
 * @param {FileStatus} status
 * @param {Uint8Array} bytes
 */
function preview(status, bytes) {
  const isPart = bytes.length < status.length;
  const encodings = ["UTF-8", "GB18030", "Big5", "UTF-16LE", "ISO-8859-1", "hex"].map((name) => h("option", {}, name));
  const encoding = h("select", { class: "end", "aria-label": t("Encoding", "编码") }, ...encodings);
  const text = h("pre", { tabindex: 0 });
  const decode = () => {
    text.textContent =
      encoding.value === "hex"
        ? Array.from(bytes, (byte, at) => byte.toString(16).padStart(2, "0") + (at % 32 === 31 ? "\n" : " ")).join("")
        : new TextDecoder(encoding.value).decode(bytes, { stream: isPart });
  };
  encoding.addEventListener("change", decode);
  decode();
  const title = isPart ? t(`The first ${size(bytes.length)}`, `前 ${size(bytes.length)}`) : t("Contents", "内容");
  return h("section", { class: "panel" }, h("div", { class: "controls" }, h("h2", {}, title), encoding), text);
}

// The page's frame: language, theme, and which view the address names.

import { signIn } from "./api.js";
import { showCluster } from "./cluster.js";
import { showComparison } from "./compare.js";
import { fill, h, t } from "./dom.js";
import { showFiles } from "./files.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { address, complain, reload } from "./parts.js";

/** @type {Map<string, [string, (visit: import("./parts.js").Visit) => Promise<void>]>} Each view's section, and its code. */
const VIEWS = new Map([
  ["cluster", ["cluster", showCluster]],
  ["files", ["files", showFiles]],
  ["jobs", ["jobs", showJobs]],
  ["job", ["jobs", showJob]],
  ["compare", ["jobs", showComparison]],
]);

const page = document.documentElement;
let leaving = new AbortController();

/**
 * @param {string} name
 * @param {string} value
 */
function choose(name, value) {
  localStorage.setItem(name, value);
  applyChoices();
}

function applyChoices() {
  const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  page.lang = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");
  page.dataset.theme = localStorage.getItem("theme") ?? (isDark ? "dark" : "light");
}

/** @param {string} current */
function drawHeader(current) {
  const sections = { cluster: t("Cluster", "集群"), files: t("Files", "文件"), jobs: t("Jobs", "作业") };
  const links = Object.entries(sections).map(([name, label]) =>
    h("a", { href: address(name), "data-key": name, "aria-current": name === current && "page" }, label),
  );
  const switchLanguage = () => {
    choose("language", t("zh-CN", "en"));
    reload();
  };
  const isDark = page.dataset.theme === "dark";
  const switchTheme = () => {
    choose("theme", isDark ? "light" : "dark");
    drawHeader(current);
  };
  fill(
    /** @type {HTMLElement} */ (document.querySelector("header")),
    h("span", { class: "brand" }, h("img", { src: "dashboard/icon.svg", alt: "" }), "minidfs"),
    h("nav", {}, ...links),
    h("button", { "data-key": "language", lang: t("zh-CN", "en"), onclick: switchLanguage }, t("中文", "English")),
    h("button", { "data-key": "theme", onclick: switchTheme }, isDark ? t("Light", "浅色") : t("Dark", "深色")),
  );
  document.title = `${links.find((link) => link.ariaCurrent)?.textContent} · minidfs`;
}

async function visit() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [name, query] = location.hash.slice(2).split("?");
  const [section, show] = VIEWS.get(name) ?? ["cluster", showCluster];
  drawHeader(section);
  complain(null);

  // Each visit has its own element, so a late reply to an earlier one changes nothing that is seen.
  const [old, root] = [document.querySelector("main"), h("main", { tabindex: -1 })];
  const hadFocus = old?.contains(document.activeElement);
  old?.replaceWith(root);
  if (hadFocus) root.focus({ preventScroll: true });
  try {
    await signIn();
    await show({ root, query: new URLSearchParams(query), signal });
  } catch (problem) {
    if (!signal.aborted) complain(problem);
  }
}

window.addEventListener("hashchange", visit);
window.addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});
applyChoices();
visit();

//! The dashboard: plain JavaScript modules and CSS, served just as they stand in `web/`.
//!
//! The page is a client like any other. It knows the master's JSON calls and WebHDFS, and nothing else.

use axum::{
    Router,
    http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE},
    routing::get,
};

/// Nothing comes from another site, and no text that reaches the page can run as a script.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'";

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "api.js",
    "app.js",
    "base.css",
    "cluster.js",
    "compare.js",
    "dom.js",
    "files.js",
    "icon.svg",
    "index.html",
    "job.js",
    "jobs.js",
    "parts.js",
    "replay.css",
    "replay.js",
    "splits.js",
    "timeline.js",
    "views.css"
];

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let headers = [(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-cache")];
        let path = if name == "index.html" { "/".to_owned() } else { format!("/dashboard/{name}") };
        router.route(&path, get(move || async move { (headers, text) }))
    })
}

/// One page that needs no server: the dashboard's own player, and the replay that `replay_json` describes.
pub fn offline_replay(replay_json: &str) -> String {
    let styles = [include_str!("../web/base.css"), include_str!("../web/replay.css")].concat();
    let modules = [include_str!("../web/dom.js"), include_str!("../web/replay.js")].concat();
    let script = modules.lines().filter(|line| !line.starts_with("import ")).collect::<Vec<_>>().join("\n");
    // With no `<` in it, no record can end the element early.
    let data = replay_json.replace('<', "\\u003c");
    format!(
        r#"<!doctype html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>minidfs</title>
<style>{styles}</style>
<main></main>
<script type="application/json" id="replay">{data}</script>
<script type="module">{script}
showAlone(JSON.parse(document.getElementById("replay").textContent));
</script>
</html>
"#
    )
}

//! `docs/settings.md` is made from the catalogues, so it cannot drift from the code.

use std::{env, fmt::Write, fs};

use minidfs_protocol::settings::CATALOGUES;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
const INTRODUCTION: &str = "\
# Settings

These are all the settings that have an effect. Give one as `-D key=value`, to `minidfs start` for the whole cluster or
to one command or job. They are also read from `-conf FILE` and from the XML files in `HADOOP_CONF_DIR`. A command's
own options win over those files, which win over the cluster's.

Any other name passes through to the job, which can read it. One that looks like Hadoop's gets a one-line notice.
Sizes may be written `64k` or `128m`, and times `500ms`, `3s` or `10m`.

<!-- Made from protocol/src/settings by: UPDATE_DOCS=1 cargo test -p minidfs-protocol --test settings_manual -->

| Setting, and its older names | Default | Effect |
|---|---|---|
";

#[test]
fn the_manual_lists_each_setting() {
    let mut page = INTRODUCTION.to_owned();
    for (heading, entries) in CATALOGUES {
        writeln!(page, "| **{heading}** | | |").unwrap();
        for entry in *entries {
            let old_names: String = entry.old_names.iter().map(|name| format!("<br>*`{name}`*")).collect();
            let default =
                if entry.default.is_empty() { String::new() } else { format!("`{}`", entry.default.escape_debug()) };
            writeln!(page, "| `{}`{old_names} | {default} | {} |", entry.name, entry.doc.trim().replace('|', "\\|"))
                .unwrap();
        }
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert!(fs::read_to_string(PAGE).unwrap() == page, "docs/settings.md is out of date; run this with UPDATE_DOCS=1");
}

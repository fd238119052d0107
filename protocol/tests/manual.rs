//! `docs/settings.md` and the table of `docs/limits.md` are made from the code, so they cannot drift from it.

use std::{env, fmt::Write, fs};

use minidfs_protocol::{
    limits,
    settings::{CATALOGUES, namenode},
    units::grouped,
};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");
const INTRODUCTION: &str = "\
# Settings

These are all the settings that have an effect. Give one as `-D key=value`, to `minidfs start` for the whole cluster or
to one command or job. They are also read from `-conf FILE` and from the XML files in `HADOOP_CONF_DIR`. A command's
own options win over those files, which win over the cluster's.

Any other name passes through to the job, which can read it. One that looks like Hadoop's gets a one-line notice.
Sizes may be written `64k` or `128m`, and times `500ms`, `3s` or `10m`.

<!-- Made from protocol/src/settings by: UPDATE_DOCS=1 cargo test -p minidfs-protocol --test manual -->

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
    expect_page("settings.md", &page);
}

#[test]
fn the_manual_lists_each_limit() {
    const HEAD: &str = "| What | At most | Notes |\n|---|--:|---|\n";
    let old = fs::read_to_string(format!("{DOCS}/limits.md")).unwrap();
    let (before, rest) = old.split_once(HEAD).unwrap();
    let mut page = format!("{before}{HEAD}");
    for (heading, limits) in limits::ALL {
        writeln!(page, "| **{heading}** | | |").unwrap();
        for limit in *limits {
            let what = limit.what.trim_start_matches("the ");
            writeln!(page, "| {}{} | {limit} | {} |", what[..1].to_uppercase(), &what[1..], limit.doc.trim()).unwrap();
        }
    }
    page += "| **Set by the cluster's owner** | | |\n";
    for entry in [namenode::MAX_REPLICATION.entry, namenode::MAX_BLOCKS_PER_FILE.entry] {
        let most = grouped(entry.default.parse().unwrap());
        writeln!(page, "| `{}` | {most} | {} |", entry.name, entry.doc.trim()).unwrap();
    }
    expect_page("limits.md", &format!("{page}\n{}", rest.split_once("\n\n").unwrap().1));
}

fn expect_page(name: &str, page: &str) {
    let path = format!("{DOCS}/{name}");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "docs/{name} is out of date; run this with UPDATE_DOCS=1");
}

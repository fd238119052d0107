//! Our settings as one of Hadoop's configuration files, so that a plain `new Configuration()` sees them.

use std::{fs, path::Path};

use minidfs_protocol::{Context, Result, Settings};

/// The bridge makes this a default resource. It is found in the first folder of the user's class path.
pub const SITE_FILE: &str = "minidfs-site.xml";

pub fn write(file: &Path, settings: &Settings) -> Result<()> {
    fs::write(file, to_xml(settings)).context(|| format!("cannot write {}", file.display()))
}

/// XML cannot hold most control characters, so a setting with one is left out. A job's own configuration has it.
pub fn to_xml(settings: &Settings) -> String {
    let fits = |text: &str| text.chars().all(|c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..));
    let escape =
        |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;");
    let rows = settings.iter().filter(|(name, value)| fits(name) && fits(value)).map(|(name, value)| {
        format!("  <property><name>{}</name><value>{}</value></property>\n", escape(name), escape(value))
    });
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n{}</configuration>\n",
        rows.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let mut settings = Settings::default();
        settings.set_text("pattern", "</value>&中\r");
        settings.set_text("separator", "\u{1}");
        let xml = to_xml(&settings);
        let document = roxmltree::Document::parse(&xml).unwrap();
        let values = document.descendants().filter(|node| node.has_tag_name("value")).map(|node| node.text());
        assert_eq!(values.collect::<Vec<_>>(), [Some("</value>&中\r")]);
    }
}

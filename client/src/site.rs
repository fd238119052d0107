//! The settings in `HADOOP_CONF_DIR`. Nobody needs these files, but a course that has them expects them to be obeyed.

use std::{env, fs::File, io::Read, path::Path};

use minidfs_protocol::{Context, Result, Settings, error, limits};

pub const CONF_DIR_VARIABLE: &str = "HADOOP_CONF_DIR";
const SITE_FILES: &[&str] = &["core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml"];

/// What the site files set, with `overrides` on top.
pub fn with_site_settings(overrides: &Settings) -> Result<Settings> {
    let mut settings = Settings::default();
    if let Some(dir) = env::var_os(CONF_DIR_VARIABLE).filter(|dir| !dir.is_empty()) {
        for file in SITE_FILES.iter().map(|name| Path::new(&dir).join(name)).filter(|file| file.exists()) {
            read_site_file(&file, &mut settings)?;
        }
    }
    settings.extend(overrides);
    Ok(settings)
}

/// Applies one of Hadoop's configuration files, as the `-conf` option does.
pub fn read_site_file(file: &Path, settings: &mut Settings) -> Result<()> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(limits::SETTINGS_FILE.most + 1).read_to_end(&mut bytes))
        .context(|| format!("cannot read {}", file.display()))?;
    limits::SETTINGS_FILE.check(bytes.len()).context(|| file.display())?;
    apply(&String::from_utf8_lossy(&bytes), settings).context(|| file.display())
}

fn apply(xml: &str, settings: &mut Settings) -> Result<()> {
    if xml.trim().is_empty() {
        return Ok(());
    }
    let document = roxmltree::Document::parse(xml).map_err(|cause| error!(InvalidArgument, "bad XML: {cause}"))?;
    let mut size = xml.len();
    for property in document.descendants().filter(|node| node.has_tag_name("property")) {
        let field = |name| property.children().find(|node| node.has_tag_name(name))?.text();
        if let (Some(name), Some(value)) = (field("name"), field("value")) {
            settings.assign(&format!("{}={}", name.trim(), substitute(value.trim(), settings, &mut size)?))?;
        }
    }
    Ok(())
}

/// Replaces each `${name}` that is an earlier setting, `user.name` or `env.VARIABLE`. Any other is left as it is.
/// Values that name each other twice double at each step, so `size` keeps count of what the file comes to.
fn substitute(mut rest: &str, settings: &Settings, size: &mut usize) -> Result<String> {
    let mut result = String::new();
    while let Some((before, after)) = rest.split_once("${")
        && let Some((name, after)) = after.split_once('}')
    {
        let value = match name.strip_prefix("env.") {
            Some(variable) => env::var(variable).ok(),
            None if name == "user.name" => Some(minidfs_protocol::os::login_name()),
            None => settings.text(name).map(str::to_owned),
        };
        *size += value.as_ref().map_or(0, String::len);
        limits::SETTINGS_FILE.check(*size)?;
        result += before;
        result += &value.unwrap_or_else(|| format!("${{{name}}}"));
        rest = after;
    }
    Ok(result + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_a_windows_editor_saves_it_is_read() {
        let xml = "\u{feff}<?xml version=\"1.0\"?>\r\n<configuration><!-- 块 -->\r\n\
            <property><name>size</name><value>64m</value></property>\r\n\
            <property><name> dfs.block.size </name><value>\r\n${size}\r\n</value></property></configuration>";
        let mut settings = Settings::default();
        apply(xml, &mut settings).unwrap();
        assert_eq!(settings.text("dfs.blocksize"), Some("64m"));
    }

    #[test]
    fn a_mistake_is_located() {
        let error = apply("<configuration>\n<property></configuration>", &mut Settings::default()).unwrap_err();
        assert!(error.message.contains("2:11"), "{error}");
    }
}

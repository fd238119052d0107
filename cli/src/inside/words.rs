//! Words and numbers for people, in English and in Simplified Chinese.

use std::env;

pub use minidfs_protocol::units::grouped;
use serde::{Deserialize, Serialize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Wins over the locale.
pub const LANGUAGE_VARIABLE: &str = "MINIDFS_LANG";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// English
    En,
    /// 简体中文
    #[value(aliases = ["zh-CN", "zh_CN"])]
    Zh,
}

impl Language {
    /// The language that was asked for, or else the locale's.
    pub fn or_of_locale(asked: Option<Self>) -> Self {
        let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let locale = [LANGUAGE_VARIABLE, "LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set).unwrap_or_default();
        asked.unwrap_or(if locale.starts_with("zh") { Self::Zh } else { Self::En })
    }

    pub fn pick<T>(self, english: T, chinese: T) -> T {
        if self == Self::En { english } else { chinese }
    }

    pub fn records(self, count: u64) -> String {
        self.pick(counted(count, "record"), format!("{} 条记录", grouped(count)))
    }
}

/// `1 block`, `1,024 blocks`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Exact while the number is short enough to read.
pub fn size(bytes: u64) -> String {
    if bytes < 10_000 {
        return format!("{} B", grouped(bytes));
    }
    let power = bytes.ilog2() / 10;
    let amount = bytes as f64 / (1u64 << (10 * power)) as f64;
    format!("{amount:.*} {}iB", usize::from(amount < 100.0), char::from(b"KMGTPE"[power as usize - 1]))
}

/// Users' text with nothing left in it that a terminal would obey or that XML forbids.
pub fn visible(text: &str) -> String {
    let show = |character| match character {
        '\n' => '↵',
        '\t' => '⇥',
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32).expect("each has a control picture"),
        '\x7f'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(show).collect()
}

/// The same for bytes. A cut may fall inside a character, whose halves then show as `\xe4\xb8` and `\xad`.
pub fn as_text(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", visible(chunk.valid()), chunk.invalid().escape_ascii())).collect()
}

/// The columns that the text takes, of which a Chinese character takes two.
pub fn width(text: &str) -> usize {
    text.width()
}

pub fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

pub fn shortened(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_pictures() {
        assert_eq!(visible("a\x1b[2J\0\r\n中\u{9b}"), "a␛[2J␀␍↵中�");
    }

    #[test]
    fn widths_count_chinese_twice() {
        assert_eq!(shortened("中文中文", 6), "中文…");
        assert_eq!(padded("中", 3), "中 ");
    }
}

//! Times as Hadoop prints them.

use jiff::{Timestamp, tz::TimeZone};

/// `TimeZone::system` first indexes the whole zone database, which takes longer than all the rest of an `-ls`.
pub fn local_zone() -> TimeZone {
    let file = std::fs::read("/etc/localtime").ok().filter(|_| std::env::var_os("TZ").is_none());
    file.and_then(|rules| TimeZone::tzif("Local", &rules).ok()).unwrap_or_else(TimeZone::system)
}

pub fn time(milliseconds: u64, zone: &TimeZone, format: &str) -> String {
    let instant = Timestamp::from_millisecond(milliseconds as i64).unwrap_or(Timestamp::MAX);
    instant.to_zoned_datetime(zone.clone()).strftime(format).to_string()
}

/// As Java prints a date: `Mon Jan 04 11:11:25 UTC 2027`.
pub fn long_time(milliseconds: u64) -> String {
    time(milliseconds, &local_zone(), "%a %b %d %H:%M:%S %Z %Y")
}

pub fn now_ms() -> u64 {
    Timestamp::now().as_millisecond() as u64
}

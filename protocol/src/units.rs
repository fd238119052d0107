//! Numbers for people. Sizes are written as Hadoop writes them, since scripts parse its reports and messages.

/// `1,024`.
pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// `3.8 K`, if `human` asks for it.
pub fn size(bytes: u64, human: bool) -> String {
    if human { scaled(bytes, 1).trim_end().to_owned() } else { bytes.to_string() }
}

/// `3.80 KB`, as in reports.
pub fn described(bytes: u64) -> String {
    scaled(bytes, 2) + "B"
}

fn scaled(bytes: u64, decimals: usize) -> String {
    const PREFIXES: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];
    let mut power = bytes.max(1).ilog2() as usize / 10;
    if bytes.is_multiple_of(1 << (10 * power)) {
        return format!("{} {}", bytes >> (10 * power), PREFIXES[power]);
    }
    // Java rounds a half up, and Rust to even.
    let scale = 10f64.powi(decimals as i32);
    let rounded = |power: usize| (bytes as f64 / (1u64 << (10 * power)) as f64 * scale).round() / scale;
    if rounded(power) >= 1024.0 {
        power += 1;
    }
    format!("{:.decimals$} {}", rounded(power), PREFIXES[power])
}

pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 * 100.0 / whole as f64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_rounded_as_in_hadoop() {
        let sizes = [0, 1023, 1024, 1280, 3893, (1 << 20) - 1, 128 << 20].map(|bytes| size(bytes, true));
        assert_eq!(sizes, ["0", "1023", "1 K", "1.3 K", "3.8 K", "1.0 M", "128 M"]);
        assert_eq!([described(0), described(270_553_174_016)], ["0 B", "251.97 GB"]);
        assert_eq!([described(1152), described((1 << 20) - 1)], ["1.13 KB", "1.00 MB"]);
    }
}

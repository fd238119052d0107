//! Counts the matches of a regular expression, and lists them from the most frequent down.
//!
//! MapReduce sorts only by key, so this takes two jobs: one counts, and the next makes the count the key.

use std::{borrow::Cow, ops::Range};

use minidfs_job::{Program, prelude::*};
use regex::Regex;

use crate::scratch::{refuse_existing, with_scratch};

pub const PROGRAM: Program = Program { jobs: &[search, rank], driver: drive };

const USAGE: &str = "grep <inDir> <outDir> <regex> [<group>]";
const PATTERN: &str = "mapreduce.mapper.regex";
const GROUP: &str = "mapreduce.mapper.regexmapper..group";

/// What Java reads otherwise than the regex crate does: quoted text, a POSIX class, or another escape.
const ESCAPE: &str = r"(?sx)
      \\Q (?<quoted> .*? ) (?: \\E | $ )
    | \\ [pP] \{ (?<posix> Lower|Upper|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space ) \}
    | \\ . ";

/// In Java, `\w`, `\d`, `\s` and classes such as `\p{Alpha}` know only ASCII.
fn compile(pattern: &str) -> Result<Regex> {
    let translated = Regex::new(ESCAPE)?.replace_all(pattern, |found: &regex::Captures| {
        if let Some(quoted) = found.name("quoted") {
            return regex::escape(quoted.as_str());
        }
        let letter = found[0].get(1..2).unwrap_or_default();
        let class = match letter {
            _ if found.name("posix").is_some() => &found["posix"].to_ascii_lowercase(),
            "w" | "W" => "word",
            "d" | "D" => "digit",
            "s" | "S" => "space",
            "<" | ">" => return letter.to_owned(),
            _ => return found[0].to_owned(),
        };
        format!("[{}[:{class}:]]", if letter.starts_with(char::is_uppercase) { "^" } else { "" })
    });
    Regex::new(&translated).map_err(|error| {
        let cause = error.to_string();
        format!("cannot use the pattern {pattern}: {}", cause.rsplit("error: ").next().unwrap_or_default()).into()
    })
}

/// A line as a pattern sees it. Patterns match only UTF-8, so `.` would stop short in GBK or Latin-1. Each other byte
/// therefore gets `U+FFFD` as a stand-in, as in Java. Unlike there, a match is given in the line's own bytes.
struct Matchable<'a> {
    text: Cow<'a, str>,
    /// Where in the text each stand-in starts.
    stand_ins: Vec<usize>,
}

impl<'a> Matchable<'a> {
    fn of(line: &'a [u8]) -> Self {
        if let Ok(text) = str::from_utf8(line) {
            return Self { text: text.into(), stand_ins: Vec::new() };
        }
        let (mut text, mut stand_ins) = (String::new(), Vec::new());
        for chunk in line.utf8_chunks() {
            text += chunk.valid();
            for _ in chunk.invalid() {
                stand_ins.push(text.len());
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Self { text: text.into(), stand_ins }
    }

    /// Where a part of the text lies in the line. A stand-in is two bytes longer than what it stands for.
    fn in_line(&self, part: Range<usize>) -> Range<usize> {
        let offset = |at| at - 2 * self.stand_ins.partition_point(|&start| start < at);
        offset(part.start)..offset(part.end)
    }
}

fn search() -> Job {
    let set_up = |context: &Context| {
        let regex = compile(&context.setting::<String>(PATTERN)?.unwrap_or_default())?;
        let group = context.setting(GROUP)?.unwrap_or(0);
        Ok(mapper(move |_offset: &u64, line: &Text, out: &mut Out<Text, u64>| {
            let seen = Matchable::of(line);
            let emit = |found: regex::Match| out.emit(Text::new(&line.as_bytes()[seen.in_line(found.range())]), &1);
            // Finding a whole match is much quicker than finding its groups.
            match group {
                0 => regex.find_iter(&seen.text).for_each(emit),
                _ => regex.captures_iter(&seen.text).filter_map(|groups| groups.get(group)).for_each(emit),
            }
            Ok(())
        }))
    };
    Job::named("grep-search").map_with(set_up).fold(|a, b| a + b).reduce(sum).writing(SequenceFileOutput)
}

fn by_count(text: &Text, count: &u64, out: &mut Out<Reverse<u64>, Text>) -> Result {
    out.emit(&Reverse(*count), text);
    Ok(())
}

fn rank() -> Job {
    Job::named("grep-sort").map(by_count).reading(SequenceFileInput).reduce(keep)
}

fn drive(driver: &Driver) -> Result {
    let (input, output, pattern, group) = match driver.args()[..] {
        [input, output, pattern] => (input, output, pattern, 0),
        [input, output, pattern, group] => (input, output, pattern, group.parse().map_err(|_| driver.usage(USAGE))?),
        _ => return Err(driver.usage(USAGE)),
    };
    if group >= compile(pattern)?.captures_len() {
        return Err(format!("the pattern {pattern} has no group {group}").into());
    }
    refuse_existing(driver, output)?;
    with_scratch(driver, output, |counts| {
        driver.job(search).set(PATTERN, pattern).set(GROUP, group).input(input).output(counts).run()?;
        driver.job(rank).reduces(1).input(counts).output(output).run().map(drop)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grep(text: impl AsRef<[u8]>, pattern: &str, group: usize) -> Result<String> {
        let counts = search().in_memory().input(text).set(PATTERN, pattern).set(GROUP, group).run()?;
        Ok(rank().in_memory().input(&counts.files["part-r-00000"]).run()?.text())
    }

    #[test]
    fn matches_come_most_frequent_first() -> Result {
        assert_eq!(grep("dfs.a dfs.b x\ndfs.b", "dfs[a-z.]+", 0)?, "2\tdfs.b\n1\tdfs.a\n");
        assert_eq!(grep("a=1 b=2 c=2", r"(\w)=(\d)", 2)?, "2\t2\n1\t1\n");
        Ok(())
    }

    #[test]
    fn a_match_runs_through_bytes_that_are_not_utf8_and_keeps_them() -> Result {
        let counts = search().in_memory().input(b"x ERROR caf\xe9 \xd6\xd0 closed").set(PATTERN, "ERROR.*").run()?;
        let ranked = rank().in_memory().input(&counts.files["part-r-00000"]).run()?;
        assert_eq!(ranked.files["part-r-00000"][..], b"1\tERROR caf\xe9 \xd6\xd0 closed\n"[..]);
        assert_eq!(grep(b"caf\xe9 \xd6\xd0x", r"\p{ASCII}+", 0)?, "1\t \n1\tcaf\n1\tx\n");
        Ok(())
    }

    #[test]
    fn patterns_mean_what_they_do_in_java() -> Result {
        assert_eq!(grep("中文ab-c <+>", r"[\w-]+|\<\Q+\E\>", 0)?, "1\t<+>\n1\tab-c\n");
        assert_eq!(grep("ab中文 $+!", r"\p{Alpha}+|\p{Punct}+", 0)?, "1\t$+!\n1\tab\n");
        assert_eq!(grep("a1中文é", r"[\P{Alnum}&&\p{Han}]+", 0)?, "1\t中文\n");
        assert!(compile("a(?=b)").unwrap_err().to_string().contains("look-around"));
        Ok(())
    }
}

//! A command's flags and operands. Hadoop's long flags have one dash and cannot be bundled, which clap does not do.

use std::{collections::BTreeMap, ops::RangeInclusive, str::FromStr};

use minidfs_client::options::LONG_DASHES;

use super::{Stop, misused};

#[derive(Debug, Default)]
pub struct Args {
    flags: BTreeMap<&'static str, String>,
    pub operands: Vec<String>,
}

impl Args {
    /// `flags` are separated by spaces, and one that ends in `=` takes a value. `p[xy]` stands for `-p`
    /// followed by any of those letters, and a last `*` makes a word that is no known flag an operand. Flags come before
    /// the operands.
    pub fn parse(flags: &'static str, operands: &RangeInclusive<usize>, mut words: &[String]) -> Result<Self, Stop> {
        let known = |name: &str| flags.split_whitespace().find(|flag| flag.trim_end_matches('=') == name);
        let mut args = Self::default();
        while let Some((word, rest)) = words.split_first() {
            if let Some(name) = word.strip_prefix(LONG_DASHES).filter(|name| known(name).is_some()) {
                misused!("{word} starts with a long dash, as if pasted from a document. Did you mean -{name}?");
            }
            let Some(name) = word.strip_prefix('-').filter(|name| !name.is_empty()) else { break };
            if flags.ends_with('*') && name != "-" && known(name).is_none() {
                break;
            }
            words = rest;
            match (known(name), words.split_first()) {
                _ if name == "-" => break,
                (None, _) if let Some(flag) = flags.split(' ').find(|flag| is_glued(flag, name)) => {
                    args.flags.insert(&flag[..1], name[1..].to_owned())
                }
                (Some(flag), _) if !flag.ends_with('=') => args.flags.insert(flag, String::new()),
                (Some(flag), Some((value, rest))) => {
                    words = rest;
                    args.flags.insert(flag.trim_end_matches('='), value.clone())
                }
                (Some(_), None) => misused!("option {word} requires 1 argument."),
                (None, _) if name.chars().all(|letter| known(&letter.to_string()).is_some()) => {
                    let apart: Vec<String> = name.chars().map(|letter| format!("-{letter}")).collect();
                    misused!("Illegal option {word}. Did you mean {}?", apart.join(" "))
                }
                (None, _) if name.starts_with('D') || matches!(name, "fs" | "conf") => {
                    misused!("Illegal option {word}. It goes before the command's name")
                }
                (None, _) => misused!("Illegal option {word}"),
            };
        }
        if words.len() < *operands.start() {
            misused!("Not enough arguments: expected {} but got {}", operands.start(), words.len());
        }
        if words.len() > *operands.end() {
            misused!("Too many arguments: expected {} but got {}", operands.end(), words.len());
        }
        args.operands = words.to_vec();
        Ok(args)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains_key(flag)
    }

    pub fn flags(&self) -> impl Iterator<Item = &'static str> {
        self.flags.keys().copied()
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.flags.get(flag).map(String::as_str)
    }

    pub fn number<T: FromStr>(&self, flag: &str) -> Result<Option<T>, Stop> {
        self.value(flag).map(|text| number(text, &format!("value for -{flag}"))).transpose()
    }

    /// The operands, or the working folder if there are none.
    pub fn paths_or_here(&self) -> Vec<String> {
        if self.operands.is_empty() { vec![".".to_owned()] } else { self.operands.clone() }
    }
}

pub fn move_flags_first(flags: &str, words: &mut Vec<String>) {
    let mut operands = Vec::new();
    let mut is_value = false;
    words.retain(|word| {
        let stays = is_value || word.starts_with('-') || word.starts_with(LONG_DASHES);
        is_value = !is_value
            && flags
                .split(' ')
                .any(|flag| flag.strip_suffix('=').is_some_and(|name| word.strip_prefix('-') == Some(name)));
        operands.extend((!stays).then(|| word.clone()));
        stays
    });
    words.extend(operands);
}

fn is_glued(flag: &str, name: &str) -> bool {
    let Some((start, letters)) = flag.split_once('[') else { return false };
    name.strip_prefix(start).is_some_and(|rest| rest.chars().all(|letter| letters.contains(letter)))
}

pub fn number<T: FromStr>(text: &str, what: &str) -> Result<T, Stop> {
    text.parse().map_err(|_| Stop::Usage(format!("Illegal {what}: {text}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Args, String> {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        Args::parse("f r t=", &(1..=2), &words).map_err(|stop| match stop {
            Stop::Usage(message) => message,
            Stop::Failed(error) => panic!("{error}"),
        })
    }

    #[test]
    fn flags_end_at_the_first_operand() {
        let args = parse("-f -t 8 - -r").unwrap();
        assert!(args.has("f") && !args.has("r"));
        assert_eq!((args.value("t"), &args.operands[..]), (Some("8"), &["-".to_owned(), "-r".to_owned()][..]));
        assert_eq!(parse("-- -f").unwrap().operands, ["-f"]);
    }

    #[test]
    fn a_mistake_gets_a_suggestion() {
        assert!(parse("-rf a").unwrap_err().ends_with("Did you mean -r -f?"));
        assert!(parse("–r a").unwrap_err().ends_with("Did you mean -r?"));
        assert_eq!(parse("a b c").unwrap_err(), "Too many arguments: expected 2 but got 3");
    }
}

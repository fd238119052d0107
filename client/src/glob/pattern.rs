//! Hadoop's glob syntax: `?`, `*`, `[a-z]`, `[^a-z]`, `{one,two}`, and `\` before a character that means itself.
//!
//! Braces may hold slashes, so they are multiplied out first. What is left is matched one name at a time.

use minidfs_protocol::{Context, Result, error, limits};

/// Whether the text holds anything but plain characters and escapes.
pub fn has_wildcard(text: &str) -> bool {
    unescaped(text).any(|(_, c)| matches!(c, '*' | '?' | '[' | '{'))
}

/// The characters that no backslash protects, with their offsets.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut escaped = false;
    text.char_indices().filter(move |&(_, c)| {
        let protected = escaped;
        escaped = !protected && c == '\\';
        !protected
    })
}

/// `a{b,c{d,e}}` gives `ab`, `acd` and `ace`.
pub fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    let (mut done, mut waiting) = (Vec::new(), vec![pattern.to_owned()]);
    let mut bytes_made = 0;
    while let Some(text) = waiting.pop() {
        let Some((open, _)) = unescaped(&text).find(|&(_, c)| c == '{') else {
            done.push(text);
            continue;
        };
        let cuts = group_cuts(&text, open).ok_or_else(|| illegal(pattern, "Unclosed group"))?;
        let after = &text[cuts[cuts.len() - 1] + 1..];
        let choices = cuts.len() - 1;
        bytes_made += choices * (open + after.len()) + cuts[choices] - open;
        limits::GLOB_ALTERNATIVES
            .check(done.len() + waiting.len() + choices)
            .and(limits::GLOB_TEXT.check(bytes_made))
            .context(|| format!("{pattern:.40}..."))?;
        waiting.extend(cuts.windows(2).rev().map(|cut| [&text[..open], &text[cut[0] + 1..cut[1]], after].concat()));
    }
    Ok(done)
}

/// The offsets of the brace at `open`, of its own commas, and of the brace that closes it.
fn group_cuts(text: &str, open: usize) -> Option<Vec<usize>> {
    let (mut cuts, mut depth) = (vec![open], 0);
    for (offset, c) in unescaped(text).filter(|&(offset, _)| offset > open) {
        match c {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            ',' if depth == 0 => cuts.push(offset),
            '}' => return Some([cuts, vec![offset]].concat()),
            _ => {}
        }
    }
    None
}

fn illegal(pattern: &str, fault: &str) -> minidfs_protocol::Error {
    error!(InvalidArgument, "Illegal file pattern: {fault} in {pattern}; put \\ before a character that means itself")
}

/// A pattern for one name.
#[derive(Clone, Debug)]
pub struct NamePattern {
    alternatives: Vec<Vec<Token>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Char(char),
    AnyRun,
    /// `?` is the class that excludes nothing.
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Token {
    fn plain(&self) -> Option<char> {
        if let Self::Char(c) = self { Some(*c) } else { None }
    }
}

impl NamePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let alternatives = expand_braces(pattern)?.iter().map(|text| tokens(text)).collect::<Result<_>>()?;
        Ok(Self { alternatives })
    }

    /// The only name that matches, if the pattern has no wildcard.
    pub fn literal(&self) -> Option<String> {
        let [tokens] = self.alternatives.as_slice() else { return None };
        tokens.iter().map(Token::plain).collect()
    }

    /// What every name that matches starts with.
    pub(super) fn prefix(&self) -> String {
        let [tokens] = self.alternatives.as_slice() else { return String::new() };
        tokens.iter().map_while(Token::plain).collect()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.alternatives.iter().any(|tokens| matches(tokens, name))
    }
}

fn tokens(pattern: &str) -> Result<Vec<Token>> {
    let mut chars = pattern.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::AnyRun,
            '?' => Token::Class { negated: true, ranges: Vec::new() },
            '\\' => Token::Char(chars.next().ok_or_else(|| illegal(pattern, "Missing escaped character"))?),
            '[' => {
                let negated = chars.next_if(|c| matches!(c, '^' | '!')).is_some();
                let ranges = class_ranges(&mut chars).ok_or_else(|| illegal(pattern, "Unclosed character class"))?;
                Token::Class { negated, ranges }
            }
            c => Token::Char(c),
        });
    }
    Ok(tokens)
}

/// Reads through the closing bracket.
fn class_ranges(chars: &mut (impl Iterator<Item = char> + Clone)) -> Option<Vec<(char, char)>> {
    let mut ranges = Vec::new();
    loop {
        let low = match chars.next()? {
            ']' => return Some(ranges),
            '\\' => chars.next()?,
            c => c,
        };
        let mut ahead = chars.clone();
        match (ahead.next(), ahead.next()) {
            (Some('-'), Some(high)) if high != ']' => {
                ranges.push((low, high));
                *chars = ahead;
            }
            _ => ranges.push((low, low)),
        }
    }
}

/// On a mismatch only the latest `*` needs to swallow more, which keeps the work to tokens times characters.
fn matches(mut tokens: &[Token], name: &str) -> bool {
    let mut chars = name.chars();
    let mut retry = None;
    loop {
        let fits = match tokens.first() {
            Some(Token::AnyRun) => {
                retry = Some((&tokens[1..], chars.clone()));
                true
            }
            Some(Token::Char(expected)) => chars.next() == Some(*expected),
            Some(Token::Class { negated, ranges }) => {
                chars.next().is_some_and(|c| ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated)
            }
            None if chars.as_str().is_empty() => return true,
            None => false,
        };
        if fits {
            tokens = &tokens[1..];
        } else if let Some((after_star, swallowed_to)) = &mut retry
            && swallowed_to.next().is_some()
        {
            (tokens, chars) = (after_star, swallowed_to.clone());
        } else {
            return false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_as_in_hadoop() {
        for (pattern, yes, no) in [
            ("part-*", "part-", "par"),
            ("*.t*t", "a.t.txt", "a.txt2"),
            ("成?", "成绩", "成绩表"),
            ("[a-cx-]1", "-1", "d1"),
            ("[^0-9]*", "a1", "1a"),
            ("{a+b,c{d,}}", "c", "aab"),
            (r"a\*", "a*", "ab"),
            ("a}]", "a}]", "a"),
        ] {
            let compiled = NamePattern::new(pattern).unwrap();
            assert!(compiled.matches(yes) && !compiled.matches(no), "{pattern}");
        }
    }

    #[test]
    fn braces_may_hold_slashes() {
        assert_eq!(expand_braces(r"/{a/b,c\,d}/{1,2}").unwrap(), ["/a/b/1", "/a/b/2", r"/c\,d/1", r"/c\,d/2"]);
    }

    #[test]
    fn bad_and_huge_patterns_are_refused() {
        for pattern in ["{a", "[a", "a\\", &"{a,b}".repeat(40), &("{a,b}".repeat(16) + &"c".repeat(100_000))] {
            assert!(NamePattern::new(pattern).is_err(), "{pattern}");
        }
        assert!(!NamePattern::new(&"*a".repeat(100)).unwrap().matches(&format!("{}b", "a".repeat(250))));
    }
}

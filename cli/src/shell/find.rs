//! `-find`. Hadoop's has one operator, "and", so an expression is a list of steps that stops at the first failed test.

use minidfs_client::glob::NamePattern;

use super::{Outcome, Shell, args::Args, items::Entry, misused};
use crate::output::print;

enum Step {
    Name(NamePattern),
    NameInAnyCase(NamePattern),
    Print { end: char },
}

pub async fn find(shell: &Shell, mut args: Args) -> Outcome {
    let first_step = args.operands.iter().position(|word| word.starts_with('-')).unwrap_or(args.operands.len());
    let mut words = args.operands.split_off(first_step).into_iter();
    let mut steps = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-a" | "-and" => {}
            "-print" => steps.push(Step::Print { end: '\n' }),
            "-print0" => steps.push(Step::Print { end: '\0' }),
            "-name" | "-iname" => steps.push(match words.next() {
                Some(pattern) if word == "-name" => Step::Name(NamePattern::new(&pattern)?),
                Some(pattern) => Step::NameInAnyCase(NamePattern::new(&pattern.to_lowercase())?),
                None => misused!("{word} needs a pattern"),
            }),
            _ => return Err(minidfs_protocol::error!(InvalidArgument, "Unexpected argument: {word}").into()),
        }
    }
    if !steps.iter().any(|step| matches!(step, Step::Print { .. })) {
        steps.push(Step::Print { end: '\n' });
    }
    let work = async |entry: &Entry| {
        for step in &steps {
            match step {
                Step::Name(pattern) if pattern.matches(entry.path().name()) => {}
                Step::NameInAnyCase(pattern) if pattern.matches(&entry.path().name().to_lowercase()) => {}
                Step::Print { end } => print(format!("{}{end}", entry.shown)),
                _ => break,
            }
        }
        Ok(())
    };
    shell.walk(&args.paths_or_here(), true, work).await;
    Ok(())
}

//! From `-mapper "python3 map.py"` to a process that can start.
//!
//! No shell is involved: quotes group words, and that is all. Scripts often come from Windows, with no execute bit, a
//! byte-order mark before `#!` and a CR after it, so we read that first line ourselves instead of leaving it to the
//! kernel.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::Read,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use minidfs_protocol::{Context, Result, bail, error};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// These read a CR as part of the line. Python, Perl, Ruby and R do not mind it.
const CONFUSED_BY_CRLF: [&str; 9] = ["sh", "bash", "dash", "zsh", "ksh", "awk", "gawk", "mawk", "sed"];

/// As in Hadoop, a quote also ends the word before it, and a backslash is an ordinary character.
pub fn split_words(command: &str) -> Vec<&str> {
    let mut quote = None;
    let ends_word = |c: char| match (quote, c) {
        (None, ' ') => true,
        (None, '\'' | '"') => quote.replace(c).is_none(),
        _ => quote.take_if(|open| *open == c).is_some(),
    };
    command.split(ends_word).filter(|word| !word.is_empty()).collect()
}

/// Where a task looks for programs.
pub struct Places<'a> {
    /// The task's folder, with the job's files.
    pub folder: &'a Path,
    pub search_path: &'a str,
}

impl Places<'_> {
    /// The program and its arguments.
    pub fn resolve(&self, command: &str) -> Result<Vec<OsString>> {
        let words = split_words(command);
        let Some((name, arguments)) = words.split_first() else { bail!(InvalidArgument, "it is empty") };
        let missing =
            || error!(NotFound, "there is no {name} in the task's folder or on the worker's PATH{}", advice(name));
        let program = self.locate(name).ok_or_else(missing)?;
        let mut argv = self.interpreter_of(&program)?;
        argv.push(program.into());
        argv.extend(arguments.iter().map(OsString::from));
        self.clean_script(&mut argv)?;
        Ok(argv)
    }

    /// `-file src/map.py -mapper src/map.py` works too, though the task has only `map.py`.
    fn locate(&self, name: &str) -> Option<PathBuf> {
        let in_folder = [Path::new(name), Path::new(Path::new(name).file_name()?)].map(|path| self.folder.join(path));
        in_folder.into_iter().find(|path| path.is_file()).or_else(|| self.installed(name))
    }

    fn installed(&self, name: &str) -> Option<PathBuf> {
        let mut candidates = std::env::split_paths(self.search_path).map(|folder| self.folder.join(folder).join(name));
        candidates.find(|path| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0))
    }

    /// What must come before the program on its command line. For a binary, nothing.
    fn interpreter_of(&self, program: &Path) -> Result<Vec<OsString>> {
        let mut start = Vec::new();
        if File::open(program).and_then(|file| file.take(1024).read_to_end(&mut start)).is_err() {
            return Ok(Vec::new()); // A binary may be executable and yet unreadable.
        }
        let script = program.file_name().unwrap_or_default().display();
        if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
            bail!(InvalidArgument, "{script} is in UTF-16; save it as UTF-8");
        }
        let text = start.strip_prefix(UTF8_MARK).unwrap_or(&start).trim_ascii_start();
        let first_line = String::from_utf8_lossy(text.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default());
        let line = match first_line.strip_prefix("#!") {
            Some(line) => line.trim(),
            None if start.contains(&0) => return Ok(Vec::new()),
            None if program.extension().is_some_and(|ending| ending == "py") => "python3",
            None => "sh",
        };
        let (mut name, mut argument) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        argument = argument.trim_start();
        if name.ends_with("/env") && !argument.starts_with('-') && !argument.contains('=') {
            (name, argument) = argument.split_once([' ', '\t']).unwrap_or((argument, ""));
        }
        let missing =
            || error!(NotFound, "{script} asks for the interpreter {name}, which the worker lacks{}", advice(name));
        let mut argv = vec![self.installed(name).ok_or_else(missing)?.into()];
        argv.extend((!argument.is_empty()).then(|| argument.into()));
        Ok(argv)
    }

    /// Gives a shell a copy of its script with plain line ends. The user's file is left as it is.
    fn clean_script(&self, argv: &mut [OsString]) -> Result<()> {
        let interpreter = Path::new(&argv[0]).file_name().unwrap_or_default();
        if !CONFUSED_BY_CRLF.iter().any(|name| interpreter == *name) {
            return Ok(());
        }
        // A shell's script is the first file that it is given, unless -c comes first. That of awk or sed follows -f.
        let is_shell = interpreter.as_encoded_bytes().ends_with(b"sh");
        let is_dash_c = |at: usize| argv[at].to_str().is_some_and(|word| word.starts_with('-') && word.ends_with('c'));
        let is_script =
            |&at: &usize| if is_shell { self.folder.join(&argv[at]).is_file() } else { argv[at - 1] == "-f" };
        let Some(at) = (1..argv.len()).take_while(|&at| !is_dash_c(at)).find(is_script) else { return Ok(()) };
        let script = self.folder.join(&argv[at]);
        let Ok(saved) = fs::read(&script) else { return Ok(()) };
        let text = saved.strip_prefix(UTF8_MARK).unwrap_or(&saved);
        let mut clean: Vec<u8> =
            (0..text.len()).filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| text[at]).collect();
        if !clean.contains(&b'\n') {
            clean.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        // A script with a binary attached to it was not saved by an editor.
        if clean != saved && !saved.contains(&0) {
            let ending = OsString::from_vec([b".", script.file_name().unwrap_or_default().as_encoded_bytes()].concat());
            let copy = tempfile::Builder::new()
                .prefix(".lf")
                .suffix(&ending)
                .disable_cleanup(true)
                .tempfile_in(self.folder)?;
            fs::write(&copy, clean).context(|| copy.path().display())?;
            argv[at] = copy.path().into();
        }
        Ok(())
    }
}

fn advice(name: &str) -> String {
    match name.rsplit('/').next().unwrap_or(name) {
        "python" | "python2" => "; try python3".to_owned(),
        file if file.contains('.') && !file.starts_with("python") => format!("; ship it with -files {name}"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn run(name: &str, script: &str, command: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join(name), script)?;
        let argv = Places { folder: folder.path(), search_path: &std::env::var("PATH").unwrap() }.resolve(command)?;
        let output = Command::new(&argv[0]).args(&argv[1..]).current_dir(&folder).output()?;
        assert_eq!(fs::read_to_string(folder.path().join(name))?, script);
        Ok(String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[test]
    fn quotes_group_words_as_in_hadoop() {
        assert_eq!(
            split_words(r#"awk  -F'\t' '{ print "a b" }' \d"#),
            ["awk", "-F", r"\t", r#"{ print "a b" }"#, r"\d"]
        );
    }

    #[test]
    fn a_script_runs_however_it_was_saved() {
        let body = "if true; then\necho \"got $1\"\nfi\n";
        for first_line in ["", "#!/bin/sh\n", "\u{feff}#!/usr/bin/env sh\n", "\n#! /bin/sh -e\n"] {
            for line_end in ["\n", "\r\n", "\r"] {
                for command in ["m.sh x", "./m.sh x", "src/m.sh x", "sh -o errexit m.sh x"] {
                    let script = format!("{first_line}{body}").replace('\n', line_end);
                    assert_eq!(run("m.sh", &script, command).unwrap(), "got x\n", "{command} {script:?}");
                }
            }
        }
    }

    #[test]
    fn what_is_missing_is_named() {
        let message = |script, command| run("m.py", script, command).unwrap_err().message;
        assert!(message("#!/usr/bin/env nosuchpython\r\n", "m.py").contains("interpreter nosuchpython,"));
        assert!(message("#!/no/such/python\n", "m.py").contains("try python3"));
        assert!(message("", "other.py").contains("-files other.py"));
    }
}

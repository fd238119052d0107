//! Standard output for commands.
//!
//! `println!` panics when its reader has gone, as in `minidfs -ls / | head -1`. These end quietly instead.

use std::{
    io::{self, Write},
    path::Path,
    process,
};

use crate::inside::words::{padded, width};

/// What a shell reports for a program that `SIGPIPE` ended.
const BROKEN_PIPE_EXIT: i32 = 141;

pub fn print(bytes: impl AsRef<[u8]>) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(BROKEN_PIPE_EXIT),
        Err(error) => {
            eprintln!("minidfs: cannot write to standard output: {error}");
            process::exit(1);
        }
    }
}

/// Prints one line.
macro_rules! say {
    ($($line:tt)*) => { $crate::output::print(format!($($line)*) + "\n") };
}
pub(crate) use say;

/// Prints rows under each other, with each column as wide as its widest cell.
pub fn print_table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) {
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    for row in rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| padded(cell, width + 2)).collect();
        say!("{}", line.trim_end());
    }
}

/// Whether something that exists is a device or a pipe, which a file that is renamed over it would replace.
/// `/dev/stdout` counts even when it is redirected to a file.
pub fn is_device(path: &Path) -> bool {
    !path.is_file() || path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev"))
}

/// Asks on standard error. Anything but a yes, such as the end of the input, is a no.
pub fn confirm(question: &str) -> bool {
    eprint!("{question} (Y or N) ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

//! The shell's commands: their names, flags and help.

use std::ops::RangeInclusive;

use futures_util::future::LocalBoxFuture;

use super::{
    Outcome, Shell, Stop, acl,
    args::Args,
    contents,
    copy::{self, joined},
    create, find, list, modes, remove, resize, snapshots, text, trash, usage, xattr,
};

pub struct Command {
    /// Without the dash.
    pub names: &'static [&'static str],
    pub usage: &'static str,
    pub help: &'static str,
    /// As [`Args::parse`] takes them.
    pub flags: &'static str,
    pub operands: RangeInclusive<usize>,
    /// Such a command is worth more than one thread.
    pub moves_data: bool,
    pub run: for<'a> fn(&'a Shell, Args) -> LocalBoxFuture<'a, Outcome>,
}

/// Declares commands: `/// Help. "name" | "alias", "usage", flags "f t=", operands 1..=2 => function;`.
macro_rules! commands {
    ($($(#[doc = $help:literal])+ $($name:literal)|+, $usage:literal, flags $flags:literal, operands $operands:expr
        $(, moves $data:ident)? => $run:path;)*) => {&[$(
        $crate::shell::table::Command {
            names: &[$($name),+],
            usage: $usage,
            help: concat!($(" ", $help, "\n"),+),
            flags: $flags,
            operands: $operands,
            moves_data: !concat!($(stringify!($data))?).is_empty(),
            run: |shell, args| Box::pin($run(shell, args)),
        }
    ),*]};
}
pub(crate) use commands;

pub const MANY: usize = usize::MAX;

pub const COMMANDS: &[Command] = commands! {
    /// Appends local files, or standard input for -, to a file. The file is made if it is missing.
    ///   -n  start a new block instead of filling the last one
    "appendToFile", "[-n] <localsrc> ... <dst>", flags "n", operands 2..=MANY, moves data => joined::append_to_file;
    /// Prints files. Checksums are verified even with -ignoreCrc.
    "cat", "[-ignoreCrc] <src> ...", flags "ignoreCrc", operands 1..=MANY, moves data => contents::cat;
    /// Prints each file's checksum, which the DataNodes compute from their CRCs. It equals that of HDFS.
    ///   -v  add the block size, on which the checksum depends
    "checksum", "[-v] <src> ...", flags "v", operands 1..=MANY => contents::checksum;
    /// Changes the group.
    ///   -R  of everything below too
    "chgrp", "[-R] GROUP PATH...", flags "R", operands 2..=MANY => modes::chgrp;
    /// Changes permissions, to a mode such as 640 or 1777, or by clauses such as u+x,go-w.
    ///   -R  of everything below too
    "chmod", "[-R] <MODE[,MODE]... | OCTALMODE> PATH...", flags "R *", operands 2..=MANY => modes::chmod;
    /// Changes the owner, the group or both. Only the superuser can give a file away.
    ///   -R  of everything below too
    "chown", "[-R] [OWNER][:[GROUP]] PATH...", flags "R", operands 2..=MANY => modes::chown;
    /// Moves the blocks of the sources to the end of the target, and removes the sources. No data is copied.
    "concat", "<target path> <src path> <src path> ...", flags "", operands 2..=MANY => resize::concat;
    /// Counts the folders, files and bytes under each path.
    ///   -q  add the quotas and what is left of them     -u  only those
    ///   -h  sizes such as 1.5 M                         -v  add a header
    ///   -x  leave snapshots out                         -s  add what only snapshots keep
    ///   -e  add the storage policy, which is always Replicated
    "count", "[-q] [-h] [-v] [-u] [-x] [-e] [-s] <path> ...", flags "q h v u x e s", operands 1..=MANY => usage::count;
    /// Copies files and folders. With several sources, the destination must be a folder.
    ///   -f  overwrite     -d  write under the final name from the start     -t  how many files at a time
    ///   -p  keep times, owner and permissions; or choose from [t]imes, [o]wner, [p]ermissions, [a]CL and [x]attrs
    "cp", "[-f] [-p | -p[topax]] [-d] [-t <count>] <src> ... <dst>", flags "f p[topax] d t= q=", operands 2..=MANY,
        moves data => copy::cp;
    /// Takes a snapshot of a folder, once `dfsadmin -allowSnapshot` has allowed it. No data is copied.
    "createSnapshot", "<snapshotDir> [<snapshotName>]", flags "", operands 1..=2 => snapshots::create;
    /// Deletes a snapshot.
    "deleteSnapshot", "<snapshotDir> <snapshotName>", flags "", operands 2..=2 => snapshots::delete;
    /// Shows the size of the file system, and how much is used and free.
    ///   -h  sizes such as 1.5 M
    "df", "[-h] [<path> ...]", flags "h", operands 0..=MANY => usage::df;
    /// Shows the size of each thing in a folder, and the space that all its replicas take.
    ///   -s  one total for each path     -h  sizes such as 1.5 M     -v  add a header     -x  leave snapshots out
    "du", "[-s] [-h] [-v] [-x] <path> ...", flags "s h v x", operands 0..=MANY => usage::du;
    /// The old spelling of -du -s.
    "dus", "<path> ...", flags "h", operands 0..=MANY => usage::dus;
    /// Deletes what has been in the trash for longer than fs.trash.interval, and starts the clock on the rest.
    ///   -immediate  empty the trash now
    "expunge", "[-immediate]", flags "immediate", operands 0..=0 => trash::expunge;
    /// Finds paths by name. The expression is made of -name PATTERN, -iname PATTERN, -print, -print0 and -a.
    "find", "<path> ... <expression> ...", flags "*", operands 0..=MANY => find::find;
    /// Copies files and folders to the local disk. Checksums are verified even with -ignoreCrc.
    ///   -f  overwrite     -p  keep times, owner and permissions     -t  how many files at a time
    ///   -crc  write each file's checksums beside it, as .NAME.crc, for Hadoop's local file system to verify
    "get" | "copyToLocal", "[-f] [-p] [-crc] [-ignoreCrc] [-t <count>] <src> ... <localdst>",
        flags "f p crc ignoreCrc t= q=", operands 1..=MANY, moves data => copy::get;
    /// Shows an access control list.
    ///   -R  of everything below too
    "getfacl", "[-R] <path>", flags "R", operands 1..=1 => acl::getfacl;
    /// Shows extended attributes.
    ///   -n  this one     -d  all of them     -e  as text, hex or base64     -R  of everything below too
    "getfattr", "[-R] {-n name | -d} [-e en] <path>", flags "R n= d e=", operands 1..=1 => xattr::getfattr;
    /// Joins files, or the files of a folder, into one local file.
    ///   -nl  add a newline after each     -skip-empty-file  but not after an empty one
    "getmerge", "[-nl] [-skip-empty-file] <src> ... <localdst>", flags "nl skip-empty-file", operands 2..=MANY,
        moves data => joined::getmerge;
    /// Prints the first kilobyte of a file.
    "head", "<file>", flags "", operands 1..=1 => contents::head;
    /// Lists permissions, replication, owner, group, size, time and path. With no path, it lists your home folder.
    ///   -C  paths only        -d  a folder itself     -R  everything below     -h  sizes such as 1.5 M
    ///   -t  newest first      -S  largest first       -r  in reverse           -u  use the time of last access
    ///   -q  ? for unprintable characters              -e  add the storage policy, which is always Replicated
    "ls", "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [-e] [<path> ...]", flags "C d h q R t S r u e",
        operands 0..=MANY => list::ls;
    /// The old spelling of -ls -R.
    "lsr", "[<path> ...]", flags "h", operands 0..=MANY => list::lsr;
    /// Makes folders.
    ///   -p  with any missing parents, and without complaint if they exist
    "mkdir", "[-p] <path> ...", flags "p", operands 1..=MANY => create::mkdir;
    /// As -put, but each local file is deleted once its copy is safe.
    "moveFromLocal", "[-f] [-p] [-l] [-d] <localsrc> ... <dst>", flags "f p l d t=", operands 1..=MANY,
        moves data => copy::move_from_local;
    /// As -get, but each file is deleted from the cluster once its copy is safe.
    "moveToLocal", "[-f] [-p] <src> ... <localdst>", flags "f p t=", operands 2..=MANY,
        moves data => copy::move_to_local;
    /// Renames, or moves into a folder. No data is copied, and nothing is overwritten.
    "mv", "<src> ... <dst>", flags "", operands 2..=MANY => copy::mv;
    /// Copies local files and folders, or standard input for -, into the cluster.
    ///   -f  overwrite     -p  keep times, owner and permissions     -t  how many files at a time
    ///   -l  one replica   -d  write under the final name from the start
    "put" | "copyFromLocal", "[-f] [-p] [-l] [-d] [-t <count>] <localsrc> ... <dst>", flags "f p l d t= q=",
        operands 1..=MANY, moves data => copy::put;
    /// Renames a snapshot.
    "renameSnapshot", "<snapshotDir> <oldName> <newName>", flags "", operands 3..=3 => snapshots::rename;
    /// Deletes files. If fs.trash.interval is set, they go to the trash.
    ///   -r  folders too     -f  no complaint about what is missing     -skipTrash  at once
    ///   -safely  ask before deleting many files
    "rm", "[-f] [-r|-R] [-skipTrash] [-safely] <src> ...", flags "f r R skipTrash safely", operands 1..=MANY
        => remove::rm;
    /// Deletes empty folders.
    "rmdir", "[--ignore-fail-on-non-empty] <dir> ...", flags "-ignore-fail-on-non-empty", operands 1..=MANY
        => remove::rmdir;
    /// The old spelling of -rm -r.
    "rmr", "[-f] [-skipTrash] <src> ...", flags "f skipTrash", operands 1..=MANY => remove::rmr;
    /// Changes an access control list. Entries such as user:bob:r-x or default:group:staff:r-- are joined by commas.
    ///   -m  add or change entries     -x  remove entries     --set  replace them all
    ///   -b  remove them all           -k  remove the default ones     -R  of everything below too
    "setfacl", "[-R] {-b | -k | -m <acl_spec> | -x <acl_spec> | --set <acl_spec>} <path>", flags "R b k m x -set",
        operands 1..=2 => acl::setfacl;
    /// Sets or removes an extended attribute, such as user.course. A value is text, 0x and hex, or 0s and Base64.
    "setfattr", "{-n name [-v value] | -x name} <path>", flags "n= v= x=", operands 1..=1 => xattr::setfattr;
    /// Changes how many replicas a file, or each file below a folder, has.
    ///   -w  wait until it has them
    "setrep", "[-R] [-w] <rep> <path> ...", flags "R w", operands 2..=MANY => resize::setrep;
    /// Prints facts about a path. The default format is %y.
    ///   %n name    %b bytes    %o block size    %r replication    %F type    %u owner    %g group
    ///   %a %A permissions      %y %Y modified, in UTC or milliseconds        %x %X accessed
    "stat", "[format] <path> ...", flags "R", operands 1..=MANY => list::stat;
    /// Prints the last kilobyte of a file.
    ///   -f  and go on as it grows     -s  milliseconds between looks
    "tail", "[-f] [-s <sleep interval>] <file>", flags "f s=", operands 1..=1 => contents::tail;
    /// Exits with 0 if the answer is yes, and 1 if it is no.
    ///   -e  exists     -d  is a folder     -f  is a file     -z  is empty     -s  is not
    ///   -r  may be read     -w  may be written
    "test", "-[defswrz] <path>", flags "d e f s w r z", operands 1..=1 => list::test;
    /// Prints files as text: gzip, bzip2, zstd, Snappy, LZ4 and deflate decompressed, and a SequenceFile as lines.
    "text", "[-ignoreCrc] <src> ...", flags "ignoreCrc", operands 1..=MANY, moves data => text::text;
    /// Sets the times of a path to now, making an empty file if there is none.
    ///   -a  only the access time     -m  only the modification time     -t  this time     -c  make no file
    "touch", "[-a] [-m] [-t yyyyMMdd:HHmmss] [-c] <path> ...", flags "a m t= c", operands 1..=MANY => create::touch;
    /// Makes empty files.
    "touchz", "<path> ...", flags "", operands 1..=MANY => create::touchz;
    /// Cuts files to a length.
    ///   -w  wait until the DataNodes have cut the last block
    "truncate", "[-w] <length> <path> ...", flags "w", operands 2..=MANY => resize::truncate;
};

impl Command {
    pub fn parse(&self, words: &[String]) -> Result<Args, Stop> {
        Args::parse(self.flags, &self.operands, words)
    }
}

pub fn find<'a>(commands: &'a [Command], word: &str) -> Option<&'a Command> {
    let name = word.strip_prefix('-')?;
    commands.iter().find(|command| command.names.contains(&name))
}

/// Each name with its dash.
pub fn names(commands: &[Command]) -> impl Iterator<Item = String> {
    commands.iter().flat_map(|command| command.names).map(|name| format!("-{name}"))
}

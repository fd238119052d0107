//! The formats on real files: planned, read and written as a job would.

use std::fs;

use minidfs_formats::*;
use minidfs_protocol::{Result, Settings};

struct Folder {
    dir: tempfile::TempDir,
    files: Files,
    settings: Settings,
}

impl Folder {
    fn with(contents: &[(&str, &str)], assignments: &[&str]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in contents {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let mut settings = Settings::default();
        assignments.iter().for_each(|assignment| settings.assign(assignment).unwrap());
        Self { dir, files: Files::local(settings.clone()).unwrap(), settings }
    }

    /// `@` stands for the folder.
    fn path(&self, text: &str) -> String {
        text.replace('@', self.dir.path().to_str().unwrap())
    }

    /// Each split's records, as `key=value` with spaces between.
    fn read(&self, format: &dyn InputFormat, input: &str) -> Result<Vec<String>> {
        let mut splits = Vec::new();
        for split in format.plan(&self.files, &self.settings, &[self.path(input)])? {
            let mut reader = format.open(&self.files, &self.settings, &split)?;
            let mut text = Vec::new();
            while let Some((key, value)) = reader.next()? {
                key.write_text(&mut text);
                text.push(b'=');
                value.write_text(&mut text);
                text.push(b' ');
            }
            splits.push(String::from_utf8(text).unwrap().trim_end().to_owned());
        }
        Ok(splits)
    }

    fn refusal(&self, format: &dyn InputFormat, input: &str) -> String {
        self.read(format, input).unwrap_err().message
    }
}

#[test]
fn folders_globs_and_lists_name_the_files() {
    let contents =
        [("d/a1", "a"), ("d/b1", "b"), ("d/_SUCCESS", "s"), ("d/.x", "x"), ("e/f/g", "g"), ("[1], 2", "odd")];
    let folder = Folder::with(&contents, &[]);
    assert_eq!(folder.read(&TextInput, "@/d").unwrap(), ["0=a", "0=b"]);
    assert_eq!(folder.read(&TextInput, "@/d/*").unwrap(), ["0=a", "0=b"]);
    assert_eq!(folder.read(&TextInput, "@/d/{b,z}1,@/e/f,@/d/.x").unwrap(), ["0=b", "0=g", "0=x"]);
    assert_eq!(folder.read(&TextInput, "@/[1], 2").unwrap(), ["0=odd"]);
    assert!(folder.refusal(&TextInput, "@/d,@/nothing").contains("does not exist"));
    assert!(folder.refusal(&TextInput, "@/d/z*").contains("matches 0 files"));
    assert!(folder.refusal(&TextInput, "@/e").contains("dir.recursive=true"));
    assert_eq!(Folder::with(&contents, &["mapred.input.dir.recursive=true"]).read(&TextInput, "@/e").unwrap(), ["0=g"]);
    let ignoring =
        Folder::with(&contents, &["mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs=true"]);
    assert!(ignoring.read(&TextInput, "@/e").unwrap().is_empty());
}

#[test]
fn pipes_devices_and_broken_links_are_refused() {
    let folder = Folder::with(&[("links/a", "a")], &[]);
    assert!(std::process::Command::new("mkfifo").arg(folder.path("@/pipe")).status().unwrap().success());
    for input in ["@/pipe", "/dev/stdin", "/dev/null"] {
        assert!(folder.refusal(&TextInput, input).contains("a pipe or a device"), "{input}");
    }
    std::os::unix::fs::symlink("nowhere", folder.path("@/links/b")).unwrap();
    assert!(folder.refusal(&TextInput, "@/links").contains("links/b: No such file"));
}

#[test]
fn a_splits_records_lie_between_its_boundaries() {
    let folder = Folder::with(&[("a", "alpha\nbravo\ncharlie\ndelta\n")], &["mapred.max.split.size=8"]);
    assert_eq!(folder.read(&TextInput, "@/a").unwrap(), ["0=alpha 6=bravo", "12=charlie", "20=delta", ""]);
    let boundary = |offset| TextInput::record_boundary(&folder.files, &folder.settings, &folder.path("@/a"), offset);
    assert_eq!([0, 8, 16, 24, 26].map(boundary), [0, 12, 20, 26, 26].map(Ok));
}

#[test]
fn key_value_lines_are_cut_at_the_first_separator() {
    let folder = Folder::with(&[("a", "k,v,w\nalone\n")], &["key.value.separator.in.input.line=,"]);
    assert_eq!(folder.read(&KeyValueTextInput, "@/a").unwrap(), ["k=v,w alone="]);
}

#[test]
fn each_map_gets_n_lines() {
    let contents = [("a", "\nx\r\nyy\nz")];
    assert_eq!(Folder::with(&contents, &[]).read(&NLineInput, "@").unwrap(), ["0=", "1=x", "4=yy", "7=z"]);
    let folder = Folder::with(&contents, &["mapred.line.input.format.linespermap=3"]);
    assert_eq!(folder.read(&NLineInput, "@").unwrap(), ["0= 1=x 4=yy", "7=z"]);
}

#[test]
fn marked_records_are_read_once_at_every_split_size() {
    for split_bytes in 1..30 {
        let size = format!("mapred.max.split.size={split_bytes}");
        let marks = ["stream.recordreader.begin=<p>", "stream.recordreader.end=</p>", &size];
        let folder = Folder::with(&[("a", "x<p>1\n</p><p></p>y<p>3</p>"), ("cut", "<p>1")], &marks);
        assert_eq!(folder.read(&MarkedInput, "@/a").unwrap().concat().replace(' ', ""), "<p>1\n</p>=<p></p>=<p>3</p>=");
        assert!(folder.refusal(&MarkedInput, "@/cut").contains("no </p>"));
    }
}

#[test]
fn marked_records_in_utf16_are_refused() {
    let folder = Folder::with(&[], &["stream.recordreader.begin=<p>", "stream.recordreader.end=</p>"]);
    let bytes: Vec<u8> = "\u{feff}<p>1</p>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path("@/a"), bytes).unwrap();
    assert!(folder.refusal(&MarkedInput, "@/a").contains("UTF-16"));
}

#[test]
fn small_files_are_combined() {
    let folder = Folder::with(&[("a", "a\n"), ("b", ""), ("c", "c\n"), ("d", "d\n")], &["mapred.max.split.size=4"]);
    assert_eq!(folder.read(&CombineTextInput, "@").unwrap(), ["0=a 0=c", "0=d"]);
}

#[test]
fn fixed_length_records_belong_to_the_split_where_they_start() {
    let contents = [("whole", "abcdef"), ("cut", "abcd")];
    let folder = Folder::with(&contents, &["fixedlengthinputformat.record.length=3", "mapred.max.split.size=2"]);
    assert_eq!(folder.read(&FixedLengthInput, "@/whole").unwrap(), ["0=61 62 63", "3=64 65 66", ""]);
    assert!(folder.refusal(&FixedLengthInput, "@/cut").contains("cut: its last record has 1 bytes"));
    assert!(Folder::with(&contents, &[]).refusal(&FixedLengthInput, "@").contains("record.length"));
}

#[test]
fn what_each_codec_writes_is_read_back() {
    let formats: [(&dyn OutputFormat, &dyn InputFormat, &str); 3] = [
        (&TextOutput, &KeyValueTextInput, "RECORD"),
        (&SequenceFileOutput, &SequenceFileInput, "RECORD"),
        (&SequenceFileOutput, &SequenceFileInput, "BLOCK"),
    ];
    for codec in Codec::ALL {
        for (output, input, unit) in formats {
            let codec = format!("mapred.output.compression.codec={}", codec.java_class());
            let unit = format!("mapred.output.compression.type={unit}");
            let folder = Folder::with(&[], &["mapred.output.compress=true", &codec, &unit]);
            let path = folder.files.session().path(&folder.path("@/out")).unwrap();
            let (key, value) = (WritableKind::Text, WritableKind::Double);
            let mut writer = output.create(&folder.files, &folder.settings, &path, "part", key, value).unwrap();
            writer.write(Writable::Text(b"a"), Writable::Double(1.0)).unwrap();
            writer.write(Writable::Text(b""), Writable::Double(2.5)).unwrap();
            let length = writer.close().unwrap();

            let written = fs::read_dir(path.as_str()).unwrap().next().unwrap().unwrap();
            assert_eq!(written.metadata().unwrap().len(), length);
            assert_eq!(folder.read(input, "@/out").unwrap(), ["a=1.0 =2.5"], "{codec} {unit}");
        }
    }
}

//! Checks that rows are in order, within each file and from one file to the next, and sums their CRCs.
//!
//! The output is a `checksum` line, and an `error` line for each fault. Each map reads one whole file.

use minidfs_job::{Program, prelude::*};

use super::{KEY_BYTES, RECORD_LENGTH, ROW_BYTES};

pub const PROGRAM: Program = Program { jobs: &[validate], driver };

record! {
    /// The reducer gets these in this order, and files in the order of their names.
    #[derive(Clone)]
    enum Finding {
        Checksum,
        Misorder { file: String },
        File { file: String, first: TextBuf, last: TextBuf },
    }
}

fn hex(key: &[u8]) -> String {
    key.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

#[derive(Default)]
struct FileChecker {
    file: String,
    first: Option<TextBuf>,
    last: TextBuf,
    checksum: u64,
}

impl Mapper for FileChecker {
    type InKey = u64;
    type InValue = [u8];
    type Key = Finding;
    type Value = str;

    fn map(&mut self, _offset: &u64, row: &[u8], out: &mut Out<Finding, str>) -> Result {
        let key = &row[..KEY_BYTES];
        if key < self.last.as_bytes() {
            let fault = format!("misorder in {} between {} and {}", self.file, hex(&self.last), hex(key));
            out.emit(&Finding::Misorder { file: self.file.clone() }, &fault);
        }
        self.first.get_or_insert_with(|| TextBuf(key.to_vec()));
        key.clone_into(&mut self.last.0);
        self.checksum += u64::from(crc32fast::hash(row));
        Ok(())
    }

    fn clean_up(&mut self, out: &mut Out<Finding, str>) -> Result {
        if let Some(first) = self.first.take() {
            out.emit(&Finding::File { file: self.file.clone(), first, last: self.last.clone() }, "");
            out.emit(&Finding::Checksum, &self.checksum.to_string());
        }
        Ok(())
    }
}

fn check_file(context: &Context) -> Result<FileChecker> {
    let path = context.split().map_or("", |split| &split.path);
    Ok(FileChecker { file: path.rsplit('/').next().unwrap_or(path).to_owned(), ..FileChecker::default() })
}

fn report(_: &Context) -> Result<impl Reducer<InKey = Finding, InValue = str> + use<>> {
    let mut previous = (String::new(), TextBuf::default());
    Ok(reducer(move |finding: &Finding, values: Values<str>, out: &mut Out<str, str>| {
        match finding {
            Finding::Checksum => {
                let checksum: u128 = values.map(|part| part.parse::<u128>()).sum::<Result<_, _>>()?;
                out.emit("checksum", &format!("{checksum:x}"));
            }
            Finding::Misorder { .. } => values.each(|fault| out.emit("error", fault)),
            Finding::File { file, first, last } => {
                let (earlier_file, earlier_last) = std::mem::replace(&mut previous, (file.clone(), last.clone()));
                if *first < earlier_last {
                    let keys =
                        format!("{earlier_file} ends with {}, {file} starts with {}", hex(&earlier_last), hex(first));
                    out.emit("error", &format!("bad key partitioning: {keys}"));
                }
            }
        }
        Ok(())
    }))
}

fn validate() -> Job {
    Job::named("TeraValidate").map_with(check_file).reading(FixedLengthInput).reduce_with(report)
}

fn driver(driver: &Driver) -> Result {
    let [input, output] = driver.expect_args("teravalidate <out-dir> <report-dir>")?;
    let run = driver.job(validate).set(RECORD_LENGTH, ROW_BYTES).reduces(1);
    run.set("mapreduce.input.fileinputformat.split.minsize", i64::MAX).input(input).output(output).run().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(files: &[&[u8]]) -> Vec<String> {
        let rows = |keys: &[u8]| keys.iter().flat_map(|&key| [key; ROW_BYTES]).collect::<Vec<u8>>();
        let run = files.iter().fold(validate().in_memory(), |run, keys| run.input(rows(keys)));
        let text = run.set(RECORD_LENGTH, ROW_BYTES).run().unwrap().text();
        text.lines().filter_map(|line| Some(line.strip_prefix("error\t")?[..12].to_owned())).collect()
    }

    #[test]
    fn faults_within_and_between_files_are_found() {
        assert!(errors(&[&[1, 2, 2], &[], &[2, 9]]).is_empty());
        assert_eq!(errors(&[&[1, 3, 2]]), ["misorder in "]);
        assert_eq!(errors(&[&[1, 5], &[4, 9]]), ["bad key part"]);
    }
}

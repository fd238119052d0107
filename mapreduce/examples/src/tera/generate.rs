//! Writes the sort benchmark's rows, the same ones as Hadoop's TeraGen.
//!
//! It also shows an input format of a job's own. There is no input file: a split is a range of row numbers.

use minidfs_job::{
    Program, Settings,
    formats::{self, FileRange, Files, InputFormat, InputSplit, Record, RecordReader, Writable},
    prelude::*,
};

use super::{KEY_BYTES, ROW_BYTES};

pub const PROGRAM: Program = Program { jobs: &[generate], driver };

/// The benchmark's generator of 128-bit numbers: `next = MULTIPLIER * last + INCREMENT`.
const MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;
const INCREMENT: u128 = 0x4a69_6d47_7261_7952_4950_2020_2020_2001;

/// Where the generator is after some steps from zero. Squaring the step lets a map start anywhere at once.
fn skip_ahead(mut steps: u64) -> u128 {
    let (mut state, mut multiplier, mut increment) = (0u128, MULTIPLIER, INCREMENT);
    while steps > 0 {
        if steps & 1 == 1 {
            state = state.wrapping_mul(multiplier).wrapping_add(increment);
        }
        increment = increment.wrapping_mul(multiplier.wrapping_add(1));
        multiplier = multiplier.wrapping_mul(multiplier);
        steps >>= 1;
    }
    state
}

fn make_row(number: u64, random: u128) -> [u8; ROW_BYTES] {
    let hex_digit = |value: u64, from_right: usize| b"0123456789ABCDEF"[(value >> (4 * from_right)) as usize & 15];
    let mut row = [b'0'; ROW_BYTES];
    row[..KEY_BYTES].copy_from_slice(&random.to_be_bytes()[..KEY_BYTES]);
    row[10..12].copy_from_slice(&[0x00, 0x11]);
    (0..16).for_each(|digit| row[43 - digit] = hex_digit(number, digit));
    row[44..48].copy_from_slice(&[0x88, 0x99, 0xaa, 0xbb]);
    (0..12).for_each(|digit| row[92 - 4 * digit..][..4].fill(hex_digit(random as u64, digit)));
    row[96..].copy_from_slice(&[0xcc, 0xdd, 0xee, 0xff]);
    row
}

#[derive(Default)]
struct Generator {
    random: Option<u128>,
    checksum: i64,
}

impl Mapper for Generator {
    type InKey = u64;
    type InValue = ();
    type Key = [u8];
    type Value = ();

    fn map(&mut self, &number: &u64, (): &(), out: &mut Out<[u8], ()>) -> Result {
        let random = self.random.get_or_insert_with(|| skip_ahead(number));
        *random = random.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        let row = make_row(number, *random);
        self.checksum += i64::from(crc32fast::hash(&row));
        out.emit(&row, &());
        Ok(())
    }

    fn clean_up(&mut self, out: &mut Out<[u8], ()>) -> Result {
        out.count("org.apache.hadoop.examples.terasort.TeraGen$Counters", "CHECKSUM", self.checksum)
    }
}

/// Its one "path" is the number of rows, which it shares among `mapreduce.job.maps` splits.
struct RowNumbers;

impl InputFormat for RowNumbers {
    fn plan(&self, _: &Files, settings: &Settings, inputs: &[String]) -> formats::Result<Vec<InputSplit>> {
        let number =
            |text: &str| text.parse::<u64>().map_err(|_| formats::error!(InvalidArgument, "{text} is no count"));
        let (rows, maps) = (number(&inputs[0])?, number(settings.text("mapreduce.job.maps").unwrap_or("2"))?.max(1));
        formats::SPLITS.check(maps)?;
        let start = |map| (u128::from(rows) * u128::from(map)).div_ceil(maps.into()) as u64;
        let range =
            |map| FileRange { path: "rows".to_owned(), offset: start(map), length: start(map + 1) - start(map) };
        Ok((0..maps).map(|map| InputSplit { ranges: vec![range(map)], workers: Vec::new() }).collect())
    }

    fn open(&self, _: &Files, _: &Settings, split: &InputSplit) -> formats::Result<Box<dyn RecordReader>> {
        Ok(Box::new(RowNumberReader { range: split.ranges[0].clone(), done: 0 }))
    }
}

struct RowNumberReader {
    range: FileRange,
    done: u64,
}

impl RecordReader for RowNumberReader {
    fn next(&mut self) -> formats::Result<Option<Record<'_>>> {
        let number = self.range.offset + self.done;
        self.done += 1;
        Ok((number < self.range.end()).then_some((Writable::Long(number as i64), Writable::Null)))
    }

    fn progress(&self) -> f32 {
        self.done as f32 / (self.range.length + 1) as f32
    }

    fn bytes_read(&self) -> u64 {
        0
    }

    fn current_range(&self) -> &FileRange {
        &self.range
    }
}

fn generate() -> Job {
    Job::named("TeraGen").map_with(|_| Ok(Generator::default())).reading(RowNumbers).map_only().writing(RawOutput)
}

/// `10m` is ten million; `k`, `b` and `t` work too.
fn parse_rows(text: &str) -> Result<u64> {
    let units = [('k', 3), ('m', 6), ('b', 9), ('t', 12)];
    let with_unit = units.into_iter().find_map(|(unit, zeros)| Some((text.strip_suffix(unit)?, zeros)));
    let (digits, zeros) = with_unit.unwrap_or((text, 0));
    Text::new(&format!("{digits}{}", "0".repeat(zeros))).parse()
}

fn driver(driver: &Driver) -> Result {
    let [rows, output] = driver.expect_args("teragen <num rows> <output dir>")?;
    driver.job(generate).input(&parse_rows(rows)?.to_string()).output(output).run().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_ahead_is_the_same_as_stepping() {
        let mut state = 0u128;
        for steps in 0..300 {
            assert_eq!(skip_ahead(steps), state);
            state = state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        }
    }

    #[test]
    fn too_many_maps_are_refused_before_they_are_planned() {
        let mut settings = Settings::default();
        settings.set_text("mapreduce.job.maps", 10_000_000_000u64);
        let planned = RowNumbers.plan(&Files::local(settings.clone()).unwrap(), &settings, &["10".to_owned()]);
        assert!(planned.unwrap_err().message.contains("number of splits"));
    }

    #[test]
    fn row_counts_take_units() {
        assert_eq!(["7", "10k", "1b"].map(|text| parse_rows(text).unwrap()), [7, 10_000, 1_000_000_000]);
        assert!(parse_rows("many").is_err());
    }
}

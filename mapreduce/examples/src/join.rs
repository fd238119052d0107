//! Two ways to join tables on their first column. Both give the key, the left row's rest and the right row's rest.
//!
//! A reduce-side join works on tables of any size, and shuffles both. A map-side join shuffles nothing, but needs the
//! left table to fit in the memory of every map.

use std::collections::HashMap;

use minidfs_job::{
    Datum, Program,
    formats::{InputFormat, Writable},
    prelude::*,
};

pub const REDUCE_SIDE: Program = Program { jobs: &[reduce_side], driver: drive_reduce_side };
pub const MAP_SIDE: Program = Program { jobs: &[map_side], driver: drive_map_side };

const SEPARATOR: &str = "join.separator";
const TABLE_FILE: &str = "left-table";
const MAX_TABLE_BYTES: usize = 512 << 20;

/// Cuts lines at their first tab, or at another character that the setting gives.
#[derive(Clone, Copy)]
struct Columns(u8);

impl Columns {
    fn new(setting: Option<char>) -> Result<Self> {
        let separator = u8::try_from(setting.unwrap_or('\t')).ok().filter(u8::is_ascii);
        Ok(Self(separator.ok_or("join.separator must be one ASCII character")?))
    }

    /// The key and the rest, or `None` for a blank line.
    fn cut(self, line: &Text) -> Result<Option<[&Text; 2]>> {
        let columns = (!line.trim().is_empty()).then(|| line.columns(self.0)).transpose();
        columns.map_err(|error| format!("{error}; for commas, add -D {SEPARATOR}=,").into())
    }

    fn emit(self, row: [&[u8]; 3], out: &mut Out<Text, ()>) {
        out.emit(Text::new(&row.join(&self.0)), &());
    }
}

record! {
    #[derive(Clone, Copy)]
    enum Side { Left, Right }
}

record! {
    /// With the side in the key, a reducer gets all the left rows first, and need keep only those.
    #[derive(Clone)]
    struct JoinKey { key: TextBuf, side: Side }
}

type Row = (Side, TextBuf);

fn tagging(side: Side, context: &Context) -> Result<impl Mapper<Key = JoinKey, Value = Row> + use<>> {
    let columns = Columns::new(context.setting(SEPARATOR)?)?;
    Ok(mapper(move |_offset: &u64, line: &Text, out: &mut Out<JoinKey, Row>| {
        if let Some([key, rest]) = columns.cut(line)? {
            out.emit(&JoinKey { key: key.to_owned(), side }, &(side, rest.to_owned()));
        }
        Ok(())
    }))
}

fn pairing(context: &Context) -> Result<impl Reducer<InKey = JoinKey, InValue = Row> + use<>> {
    let columns = Columns::new(context.setting(SEPARATOR)?)?;
    Ok(reducer(move |group: &JoinKey, rows: Values<Row>, out: &mut Out<Text, ()>| {
        let mut lefts = Vec::new();
        for (side, rest) in rows {
            match side {
                Side::Left => lefts.push(rest),
                Side::Right => lefts.iter().for_each(|left| columns.emit([&group.key, left, &rest], out)),
            }
        }
        Ok(())
    }))
}

fn reduce_side() -> Job {
    Job::named("reduce-side join")
        .map_with(|context| tagging(Side::Left, context))
        .called("left")
        .map_with(|context| tagging(Side::Right, context))
        .called("right")
        .partition_by(|row, reduces| Writable::Text(&row.key).java_hash().unsigned_abs() % reduces)
        .group_by(|a, b| a.key == b.key)
        .reduce_with(pairing)
}

fn drive_reduce_side(driver: &Driver) -> Result {
    let [left, right, output] = driver.expect_args("reducejoin <left> <right> <out>")?;
    driver.job(reduce_side).input_for("left", left).input_for("right", right).output(output).run().map(drop)
}

/// The left table as it is shipped: each row's key and rest.
type Table = Vec<(TextBuf, TextBuf)>;

fn looking_up(context: &Context) -> Result<impl Mapper<Key = Text, Value = ()> + use<>> {
    let columns = Columns::new(context.setting(SEPARATOR)?)?;
    let mut lefts: HashMap<TextBuf, Vec<TextBuf>> = HashMap::new();
    for (key, rest) in Table::decode(&context.read_side_file(TABLE_FILE)?)?.into_owned() {
        lefts.entry(key).or_default().push(rest);
    }
    Ok(mapper(move |_offset: &u64, line: &Text, out: &mut Out<Text, ()>| {
        if let Some([key, rest]) = columns.cut(line)? {
            lefts.get(key).into_iter().flatten().for_each(|left| columns.emit([key, left, rest], out));
        }
        Ok(())
    }))
}

fn map_side() -> Job {
    Job::named("map-side join").map_with(looking_up).map_only()
}

/// Reads the table as a job would, so it may be a folder, a glob or compressed.
fn read_table(driver: &Driver, path: &str) -> Result<Table> {
    let (files, columns) = (driver.files()?, Columns::new(driver.setting(SEPARATOR)?)?);
    let settings = files.session().settings();
    let (mut table, mut bytes) = (Table::new(), 0);
    for split in TextInput.plan(files, settings, &[path.to_owned()])? {
        let mut lines = TextInput.open(files, settings, &split)?;
        while let Some((_, line)) = lines.next()? {
            let line = Text::from_writable(line)?;
            table.extend(columns.cut(&line)?.map(|[key, rest]| (key.to_owned(), rest.to_owned())));
            bytes += line.len() + size_of::<(TextBuf, TextBuf)>();
            if bytes > MAX_TABLE_BYTES {
                return Err(format!("{path} would take over 512 MiB in each map; use reducejoin").into());
            }
        }
    }
    Ok(table)
}

fn drive_map_side(driver: &Driver) -> Result {
    let [left, right, output] = driver.expect_args("mapjoin <small left> <right> <out>")?;
    let table = read_table(driver, left)?.encode(&mut Vec::new()).to_vec();
    driver.job(map_side).side_file_with(TABLE_FILE, table).input(right).output(output).run().map(drop)
}

#[test]
fn both_joins_give_every_pair() -> Result {
    let (left, right) = ("1\tann\n1\tann2\n2\tbob\n\n3\tcy\n", "1\ttea\n3\tjam\t2\n4\tegg\n");
    let joined = "1\tann\ttea\n1\tann2\ttea\n3\tcy\tjam\t2\n";
    assert_eq!(reduce_side().in_memory().input_for("right", right).input_for("left", left).run()?.text(), joined);

    let table: Table =
        left.lines().filter_map(|line| line.split_once('\t')).map(|(a, b)| (a.into(), b.into())).collect();
    let by_map = |right| map_side().in_memory().side_file(TABLE_FILE, table.encode(&mut Vec::new())).input(right).run();
    assert_eq!(by_map(right)?.text(), joined);
    assert!(by_map("1,tea").is_err_and(|error| error.to_string().contains(SEPARATOR)));
    Ok(())
}

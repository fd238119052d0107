//! Each feature of the job API, through the real engine.

use std::collections::BTreeMap;

use minidfs_job::{Datum, Field, prelude::*};
use minidfs_protocol::{limits, messages::jobs::Counter};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn split(_: &u64, line: &Text, out: &mut Out<Text, u64>) -> Result {
    line.words().for_each(|word| out.emit(word, &1));
    Ok(())
}

fn pairs(_: &u64, line: &Text, out: &mut Out<Text, Text>) -> Result {
    let [key, value] = line.columns(b',')?;
    out.emit(key, value);
    Ok(())
}

fn list(key: &Text, values: Values<Text>, out: &mut Out<Text, Vec<TextBuf>>) -> Result {
    out.emit(key, &values.collect());
    Ok(())
}

/// Few letters, so that words repeat, and long shared starts, so that prefixes tie.
fn word() -> impl Strategy<Value = Vec<u8>> {
    let letters = vec(prop::sample::select(&b"ab\0\xff"[..]), 1..4);
    (prop::sample::select(&[0, 0, 0, 3, 7, 8, 13, 14, 17, 200, 300][..]), letters)
        .prop_map(|(shared, letters)| [vec![b'x'; shared], letters].concat())
}

fn text() -> impl Strategy<Value = Vec<u8>> {
    let space = prop::sample::select(&[" ", " ", "\t", "\n", "\r\n", "\r", "\x0c  "][..]);
    vec((word(), space), 0..400)
        .prop_map(|words| words.iter().flat_map(|(word, space)| [word, space.as_bytes()].concat()).collect())
}

record! {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
    enum Shape { Empty, Named { name: TextBuf, size: Reverse<i32> }, Listed { items: Vec<Option<String>> } }
}

fn shape() -> impl Strategy<Value = Shape> {
    prop_oneof![
        Just(Shape::Empty),
        (word(), -2..2).prop_map(|(name, size)| Shape::Named { name: TextBuf(name), size: Reverse(size) }),
        vec(prop::option::of("[a\0é]{0,2}"), 0..3).prop_map(|items| Shape::Listed { items }),
    ]
}

fn encoded<T: Field>(value: &T) -> Vec<u8> {
    value.encode(&mut Vec::new()).to_vec()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_word_count_equals_a_plain_count(
        texts in vec(text(), 1..3),
        combiner in 0..3,
        repeat: bool,
        compress: bool,
        split_bytes in 200..8000,
        buffer_bytes in 1..6000,
        factor in 2..5,
        reduces in 1..5u32,
    ) {
        let plan = Job::named("count").map(split);
        let plan = match combiner { 0 => plan, 1 => plan.combine(sum), _ => plan.fold(|a, b| a + b) };
        let output = texts.iter().fold(plan.total_order().reduce(sum).in_memory(), |run, text| run.input(text))
            .set("mapreduce.input.fileinputformat.split.maxsize", split_bytes)
            .set("minidfs.task.sort.bytes", buffer_bytes)
            .set("mapreduce.task.io.sort.factor", factor)
            .set("mapreduce.map.output.compress", compress)
            .set("minidfs.combiner.repeat", repeat)
            .reduces(reduces)
            .run()
            .unwrap();

        let mut counts = BTreeMap::<&[u8], u64>::new();
        for word in texts.iter().flat_map(|text| text.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty()) {
            *counts.entry(word).or_default() += 1;
        }
        let expected: Vec<u8> = counts.iter().flat_map(|(word, count)| [word, format!("\t{count}\n").as_bytes()].concat()).collect();
        prop_assert_eq!(output.files.len(), reduces as usize);
        prop_assert_eq!(output.files.into_values().flatten().collect::<Vec<u8>>(), expected);
        prop_assert_eq!(output.counters.value(Counter::MapOutputRecords), counts.values().sum::<u64>());
    }

    #[test]
    fn words_are_what_lies_between_spaces(line in vec(prop::sample::select(&b"aaab \t\x0b"[..]), 0..200)) {
        let expected: Vec<&[u8]> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        prop_assert_eq!(Text::new(&line).words().map(Text::as_bytes).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn bytes_sort_as_values_do_and_decode_to_them(a in (shape(), any::<i64>()), b in (shape(), any::<i64>()), x: f64, y: f64) {
        prop_assert_eq!(encoded(&a).cmp(&encoded(&b)), a.cmp(&b));
        prop_assert_eq!(encoded(&x).cmp(&encoded(&y)), x.total_cmp(&y));
        prop_assert_eq!(<(Shape, i64)>::decode(&encoded(&a)).unwrap().into_owned(), a);
        prop_assert_eq!(f64::decode(&encoded(&x)).unwrap().to_bits(), x.to_bits());
    }
}

#[test]
fn stored_encodings_do_not_change() {
    assert_eq!(encoded(&(-1i8, 1u16, "a\0".to_owned(), Reverse(true))), b"\x7f\0\x01a\0\xff\0\0\xfe");
    assert_eq!(encoded(&(vec![7u8], None::<u8>, 1.0f32)), b"\x01\x07\0\0\xbf\x80\0\0");
}

#[test]
fn reversed_fields_of_any_length_decode() {
    let texts: Vec<Reverse<String>> = (0..200).map(|length| Reverse("x\0".repeat(length))).collect();
    assert_eq!(*Vec::<Reverse<String>>::decode(&encoded(&texts)).unwrap(), texts);
    assert!(Reverse::<u64>::decode(b"short").is_err());
}

#[test]
fn a_fold_table_that_fills_many_times_loses_nothing() {
    let words = (0..30_000).map(|number| format!("{:0width$}", number % 7001, width = 4 + number % 7001 % 20));
    let job = Job::named("count").map(split).fold(|a, b| a + b).reduce(sum);
    let output = job
        .in_memory()
        .input(words.collect::<Vec<_>>().join("\n"))
        .set("minidfs.task.sort.bytes", "200k")
        .run()
        .unwrap();
    let counts: Vec<u64> =
        output.text().lines().map(|line| line.split_once('\t').unwrap().1.parse().unwrap()).collect();
    assert_eq!((counts.len(), counts.iter().sum::<u64>()), (7001, 30_000));
}

#[test]
fn folding_starts_again_when_keys_begin_to_repeat() {
    let distinct: String = (0..1000).map(|number| format!("{number} ")).collect();
    let job = Job::named("count").map(split).fold(|a, b| a + b).reduce(sum);
    let run = job.in_memory().input(distinct + &"x ".repeat(20_000)).set("minidfs.task.sort.bytes", "16k");
    let output = run.set("mapreduce.map.combine.minspills", 1000).run().unwrap();
    assert!(output.text().ends_with("999\t1\nx\t20000\n"));
    assert_eq!(output.counters.value(Counter::CombineInputRecords), 21_000);
    // Some of the repeats went past the table, but few.
    assert!((1002..4000).contains(&output.counters.value(Counter::CombineOutputRecords)));
}

#[test]
fn values_keep_their_order_through_spills_and_merges() {
    let input: String = (0..300).map(|number| format!("k{},{number}\n", number % 2)).collect();
    let run = Job::named("order").map(pairs).reduce(list).in_memory().input(input).set("minidfs.task.sort.bytes", 200);
    let values = |first| (first..300).step_by(2).map(|number: u32| number.to_string()).collect::<Vec<_>>().join(",");
    assert_eq!(run.run().unwrap().text(), format!("k0\t{}\nk1\t{}\n", values(0), values(1)));
}

#[test]
fn a_combiner_that_changes_keys_still_gives_each_key_once() {
    let lower = |word: &Text, counts: Values<u64>, out: &mut Out<Text, u64>| {
        sum(Text::new(&word.to_ascii_lowercase()), counts, out)
    };
    let output = Job::named("lower").map(split).combine(lower).reduce(sum).in_memory().input("Z a z B A b").run();
    assert_eq!(output.unwrap().text(), "a\t2\nb\t2\nz\t2\n");
}

#[test]
fn sort_order_grouping_and_partitioner_are_the_jobs_own() {
    let job = Job::named("orders")
        .map(pairs)
        .sort_by(|a, b| b.cmp(a))
        .group_by(|a, b| a[0] == b[0])
        .partition_by(|key, reduces| u32::from(key[0] == b'c') % reduces)
        .reduce(list);
    let output = job.in_memory().input("a1,p\nb1,q\na2,r\nc1,s\n").reduces(2).run().unwrap();
    assert_eq!(output.files["part-r-00000"], b"b1\tq\na2\tr,p\n");
    assert_eq!(output.files["part-r-00001"], b"c1\ts\n");
}

struct Longest {
    ignored: TextBuf,
    longest: TextBuf,
}

impl Mapper for Longest {
    type InKey = ();
    type InValue = Text;
    type Key = str;
    type Value = Text;

    fn map(&mut self, (): &(), line: &Text, out: &mut Out<str, Text>) -> Result {
        if *line == *self.ignored {
            out.emit_to("rejected/lines", line, &());
            return out.count("Lines", "Ignored", 1);
        }
        if line.len() > self.longest.len() {
            self.longest = line.to_owned();
        }
        Ok(())
    }

    fn clean_up(&mut self, out: &mut Out<str, Text>) -> Result {
        let label = out.setting::<String>("label")?.unwrap() + out.split().unwrap().path.rsplit('/').next().unwrap();
        out.emit(&label, &self.longest);
        Ok(())
    }
}

#[test]
fn a_map_only_job_has_set_up_clean_up_settings_side_files_counters_and_named_outputs() {
    let set_up =
        |context: &Context| Ok(Longest { ignored: context.read_side_file("stop")?, longest: TextBuf::default() });
    let run = Job::named("longest").map_with(set_up).map_only().in_memory().input("ab\nboring\nabc\n").input("x");
    let output = run.side_file("stop", "boring").set("label", "file ").run().unwrap();
    assert_eq!(output.text(), "file 0\tabc\nfile 1\tx\n");
    assert_eq!(output.files["rejected/lines-m-00000"], b"boring\n");
    assert_eq!(output.counters.get("Lines", "Ignored"), 1);
}

#[test]
fn each_input_has_its_own_mapper_and_format() {
    let job = Job::named("two").map(pairs).called("commas").map(identity).reading(KeyValueTextInput).called("tabs");
    let output = job.reduce(list).in_memory().input_for("commas", "k,one\n").input_for("tabs", "k\t2\n").run();
    assert_eq!(output.unwrap().text(), "k\tone,2\n");
}

#[test]
fn the_current_split_follows_combined_files() {
    let name = |(): &(), line: &Text, out: &mut Out<Text, str>| {
        let file = out.split().unwrap().path.rsplit('/').next().unwrap().to_owned();
        out.emit(line, &file);
        Ok(())
    };
    let output =
        Job::named("names").map(name).reading(CombineTextInput).reduce(keep).in_memory().input("a\nb").input("c").run();
    assert_eq!(output.unwrap().text(), "a\t0\nb\t0\nc\t1\n");
}

#[test]
fn own_types_pass_through_a_sequence_file() {
    let write = |(): &(), line: &Text, out: &mut Out<Shape, u64>| {
        out.emit(&Shape::Named { name: line.to_owned(), size: Reverse(3) }, &u64::MAX);
        Ok(())
    };
    let first =
        Job::named("write").map(write).map_only().writing(SequenceFileOutput).in_memory().input("中").run().unwrap();
    let second = Job::named("read").map(identity::<Shape, u64>).reading(SequenceFileInput).map_only();
    let output = second.in_memory().input(&first.files["part-m-00000"]).run().unwrap();
    assert_eq!(output.text(), format!("Named\t中\t3\t{}\n", u64::MAX));
}

#[test]
fn mistakes_are_named() {
    let failure = |job: Job, input: &[u8]| job.in_memory().input(input).reduces(2).run().err().unwrap().to_string();
    let plan = || Job::named("bad").map(pairs);
    assert_eq!(failure(plan().reduce(keep), b"a;b"), "\"a;b\" has 1 of 2 fields parted by ','");
    assert_eq!(
        failure(plan().partition_by(|_, _| 2).reduce(keep), b"a,b"),
        "the partitioner chose reduce 2, but there are 2"
    );
    assert!(failure(Job::named("bad").map(identity::<u64, str>).map_only(), b"\xd6\xd0").contains("is not UTF-8"));
    let escape = |key: &Text, _: Values<Text>, out: &mut Out<(), ()>| {
        out.emit_to("../x", key, &());
        Ok(())
    };
    assert!(failure(plan().reduce(escape), b"a,b").starts_with("\"../x\" cannot name an output"));
}

#[test]
fn a_task_may_have_only_so_many_named_outputs() {
    let scatter = |_: &u64, line: &Text, out: &mut Out<(), ()>| {
        (0..=limits::NAMED_OUTPUTS.most).for_each(|number| out.emit_to(&format!("n{number}"), line, &()));
        Ok(())
    };
    minidfs_protocol::os::raise_open_file_limit();
    let refusal = Job::named("scatter").map(scatter).map_only().in_memory().input("a").run().err().unwrap();
    assert!(refusal.to_string().contains(&limits::NAMED_OUTPUTS.refusal().message), "{refusal}");
}

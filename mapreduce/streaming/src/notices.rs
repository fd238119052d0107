//! Mistakes that Hadoop lets pass in silence, or reports only much later. The job still runs as Hadoop would run it.

use std::path::Path;

use minidfs_engine::driver::GenericOptions;
use minidfs_protocol::settings::{formats, streaming};

use crate::script::split_words;

pub fn of(options: &GenericOptions) -> Vec<String> {
    let settings = &options.settings;
    let mut notices = Vec::new();
    let commands = [streaming::MAPPER, streaming::COMBINER, streaming::REDUCER].map(|it| settings.text(it.entry.name));
    for word in commands.into_iter().flatten().flat_map(split_words) {
        let path = Path::new(word);
        let is_shipped = options.files.iter().any(|file| path.iter().any(|name| *name == *file.name));
        if path.is_relative() && path.extension().is_some() && path.is_file() && !is_shipped {
            notices.push(format!("{word} is in this folder, but the tasks will not have it; add -files {word}"));
        }
    }

    let by_fields = |class: &str| settings.text(class).is_some_and(|class| class.contains("KeyFieldBased"));
    let comparator = streaming::COMPARATOR.entry.name;
    if settings.is_set(streaming::COMPARATOR_OPTIONS) && !by_fields(comparator) {
        notices.push(format!(
            "the key comparator's options have no effect without -D {comparator}=KeyFieldBasedComparator"
        ));
    }
    let has_partition_options =
        settings.is_set(streaming::PARTITIONER_OPTIONS) || settings.is_set(streaming::PARTITION_FIELDS);
    if has_partition_options && !by_fields(streaming::PARTITIONER.entry.name) {
        notices
            .push("the partitioner's options have no effect without -partitioner KeyFieldBasedPartitioner".to_owned());
    }
    let combines_files =
        settings.text(streaming::INPUT_FORMAT.entry.name).is_some_and(|class| class.contains("Combine"));
    if settings.is_set(formats::SPLIT_MAX_SIZE) && !combines_files {
        notices
            .push("Streaming ignores the largest split size; for smaller splits, raise mapreduce.job.maps".to_owned());
    }
    for (name, _) in settings.iter().filter(|(name, value)| name.ends_with("separator") && *value == r"\t") {
        notices.push(format!("{name} is a backslash and a t, not a tab; for a tab, leave it out"));
    }
    notices
}

#[cfg(test)]
mod tests {
    use crate::options::tests::parse;

    fn notices(options: &str) -> String {
        super::of(&parse(&format!("-input a -output b {options}")).unwrap().generic).join("\n")
    }

    #[test]
    fn options_that_will_do_nothing_are_pointed_out() {
        assert!(notices("-mapper 'cat Cargo.toml'").contains("add -files Cargo.toml"));
        assert!(notices("-D mapred.text.key.comparator.options=-n").contains("KeyFieldBasedComparator"));
        assert!(notices("-D num.key.fields.for.partition=1").contains("-partitioner"));
        assert!(notices("-D mapred.max.split.size=1").contains("mapreduce.job.maps"));
        assert!(notices(r"-D 'map.output.key.field.separator=\t'").contains("not a tab"));
        assert_eq!(notices("-mapper 'cat ./Cargo.toml' -file Cargo.toml"), "");
    }
}

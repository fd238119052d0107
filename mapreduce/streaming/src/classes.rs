//! The Java class names that tutorials pass to Streaming. No Java runs here: each name stands for our own code.
//!
//! A class is known by its last name, alone or in any of Hadoop's packages.

use minidfs_formats::{
    CombineTextInput, FixedLengthInput, InputFormat, KeyValueTextInput, NLineInput, OutputFormat, SequenceFileInput,
    SequenceFileOutput, TextInput, TextOutput,
};
use minidfs_protocol::{Result, error};

pub struct Classes<T: 'static> {
    /// What such a class is, for messages.
    kind: &'static str,
    known: &'static [(&'static str, T)],
}

impl<T: Copy> Classes<T> {
    pub fn named(&self, class: &str) -> Result<T> {
        self.find(class).ok_or_else(|| {
            let (kind, known) = (self.kind, self.known.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "));
            error!(Unsupported, "Streaming runs no Java, so {class} cannot be the {kind}; it knows {known}")
        })
    }

    /// `None` if this is a command and no class at all.
    pub fn named_unless_command(&self, text: &str) -> Result<Option<T>> {
        if looks_like_class(text) { self.named(text).map(Some) } else { Ok(self.find(text)) }
    }

    fn find(&self, class: &str) -> Option<T> {
        let class = class.trim();
        let name = if class.starts_with("org.apache.hadoop.") { class.rsplit('.').next()? } else { class };
        self.known.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
    }
}

/// `com.example.MyMapper` does, and `my.mapper.R` does not.
fn looks_like_class(text: &str) -> bool {
    let Some((package, name)) = text.rsplit_once('.') else { return false };
    text.chars().all(|c| c.is_alphanumeric() || "._$".contains(c))
        && package.starts_with(char::is_lowercase)
        && name.starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
        && name != "Rscript"
}

/// What an input format's keys are, as far as Streaming cares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputKeys {
    /// Offsets, which the mapper is not shown.
    Hidden,
    Typed,
    /// Keys and values are turned into text, whatever they were.
    AsText,
}

pub const INPUT_FORMATS: Classes<(&dyn InputFormat, InputKeys)> = Classes {
    kind: "input format",
    known: &[
        ("TextInputFormat", (&TextInput, InputKeys::Hidden)),
        ("KeyValueTextInputFormat", (&KeyValueTextInput, InputKeys::AsText)),
        ("NLineInputFormat", (&NLineInput, InputKeys::Typed)),
        ("CombineTextInputFormat", (&CombineTextInput, InputKeys::Typed)),
        ("FixedLengthInputFormat", (&FixedLengthInput, InputKeys::Typed)),
        ("SequenceFileInputFormat", (&SequenceFileInput, InputKeys::Typed)),
        ("SequenceFileAsTextInputFormat", (&SequenceFileInput, InputKeys::AsText)),
    ],
};

pub const INPUT_READERS: Classes<()> =
    Classes { kind: "input reader", known: &[("StreamXmlRecordReader", ()), ("StreamXmlRecord", ())] };

pub const OUTPUT_FORMATS: Classes<&dyn OutputFormat> = Classes {
    kind: "output format",
    known: &[("TextOutputFormat", &TextOutput), ("SequenceFileOutputFormat", &SequenceFileOutput)],
};

/// Whether keys are taken whole, or by their fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyPart {
    Whole,
    Fields,
}

pub const PARTITIONERS: Classes<KeyPart> = Classes {
    kind: "partitioner",
    known: &[("HashPartitioner", KeyPart::Whole), ("KeyFieldBasedPartitioner", KeyPart::Fields)],
};

pub const COMPARATORS: Classes<KeyPart> = Classes {
    kind: "comparator",
    known: &[("Text$Comparator", KeyPart::Whole), ("KeyFieldBasedComparator", KeyPart::Fields)],
};

#[derive(Clone, Copy)]
pub enum MapperClass {
    Identity,
    Inverse,
    FieldSelection,
}

pub const MAPPERS: Classes<MapperClass> = Classes {
    kind: "mapper",
    known: &[
        ("IdentityMapper", MapperClass::Identity),
        ("InverseMapper", MapperClass::Inverse),
        ("FieldSelectionMapReduce", MapperClass::FieldSelection),
    ],
};

#[derive(Clone, Copy)]
pub enum ReducerClass {
    Identity,
    Aggregate,
    FieldSelection,
}

pub const REDUCERS: Classes<ReducerClass> = Classes {
    kind: "reducer",
    known: &[
        ("IdentityReducer", ReducerClass::Identity),
        ("aggregate", ReducerClass::Aggregate),
        ("ValueAggregatorReducer", ReducerClass::Aggregate),
        ("FieldSelectionMapReduce", ReducerClass::FieldSelection),
    ],
};

pub const COMBINERS: Classes<ReducerClass> = Classes {
    kind: "combiner",
    known: &[("IdentityReducer", ReducerClass::Identity), ("ValueAggregatorCombiner", ReducerClass::Aggregate)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_classes_are_told_apart() {
        for command in ["cat", "map.py", "my.mapper.R", "./Map.Py", "java com.example.Main"] {
            assert!(MAPPERS.named_unless_command(command).unwrap().is_none(), "{command}");
        }
        assert!(MAPPERS.named_unless_command("org.apache.hadoop.mapred.lib.IdentityMapper").unwrap().is_some());
        let refusal = MAPPERS.named_unless_command("com.example.IdentityMapper").err().unwrap();
        assert!(refusal.message.contains("com.example.IdentityMapper"));
    }
}

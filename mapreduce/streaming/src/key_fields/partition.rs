//! Hadoop's `KeyFieldBasedPartitioner`, hash for hash, so that each key lands in the same part file.

use minidfs_formats::hash_bytes;
use minidfs_protocol::{Result, Settings, settings::streaming};

use super::spec::KeySpec;
use crate::framing::separator;

#[derive(Clone)]
pub struct FieldPartitioner {
    specs: Vec<KeySpec>,
    separator: Vec<u8>,
}

impl FieldPartitioner {
    pub fn new(settings: &Settings) -> Result<Self> {
        let specs = match settings.get(streaming::PARTITION_FIELDS)? {
            Some(0) => Vec::new(),
            Some(count) => vec![KeySpec::leading_fields(count)],
            None => KeySpec::parse_all(&settings.get(streaming::PARTITIONER_OPTIONS)?)?,
        };
        Ok(Self { specs, separator: separator(settings, streaming::KEY_FIELD_SEPARATOR)? })
    }

    pub fn java_hash(&self, key: &[u8]) -> i32 {
        // Hadoop makes a Java string of the key first, and it miscounts fields if the separator has several bytes.
        let key = String::from_utf8_lossy(key);
        let drift = self.separator.len() - 1;
        if self.specs.is_empty() {
            return key.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        }
        self.specs.iter().filter_map(|spec| spec.select(key.as_bytes(), &self.separator, drift)).fold(0, hash_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(assignment: &str, key: &str) -> i32 {
        let mut settings = Settings::default();
        settings.assign(assignment).unwrap();
        FieldPartitioner::new(&settings).unwrap().java_hash(key.as_bytes())
    }

    #[test]
    fn only_the_chosen_fields_are_hashed() {
        assert_eq!(hash("mapred.text.key.partitioner.options=-k2,2", "x\tab\ty"), 97 * 31 + 98);
        assert_eq!(hash("num.key.fields.for.partition=1", "a\tb"), 97);
        assert_eq!(hash("no.options=at all", "中"), 0x4e2d);
    }
}

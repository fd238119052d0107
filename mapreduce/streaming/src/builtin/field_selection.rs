//! `FieldSelectionMapReduce`, which is Unix `cut` for records.
//!
//! `6,5,1-3:0-` makes the key from fields 6, 5, 1, 2 and 3, and the value from field 0 and all that follow.

use minidfs_protocol::{
    Result, Settings, error,
    settings::{Setting, streaming},
};

use crate::framing::{find, separator};

/// Above any real record's, and low enough that a range of fields stays small.
type FieldNumber = u16;

#[derive(Clone)]
pub struct FieldSelection {
    pub separator: Vec<u8>,
    key: Fields,
    value: Fields,
}

#[derive(Clone, Default)]
struct Fields {
    listed: Vec<FieldNumber>,
    all_from: Option<FieldNumber>,
}

impl FieldSelection {
    pub fn new(settings: &Settings, setting: Setting<String>) -> Result<Self> {
        let name = setting.entry.name;
        let spec = settings.get(setting)?;
        let (key, value) = spec.split_once(':').unwrap_or((&spec, ""));
        let bad = || error!(InvalidArgument, "the setting {name} takes fields such as 6,5,1-3:0-, not \"{spec}\"");
        let (key, value) = (Fields::parse(key).ok_or_else(bad)?, Fields::parse(value).ok_or_else(bad)?);
        // As in Hadoop, an open range counts only in the value.
        let key = Fields { all_from: None, ..key };
        Ok(Self { separator: separator(settings, streaming::SELECTION_SEPARATOR)?, key, value })
    }

    /// Whether the spec names any field for the key, and for the value.
    pub fn has_parts(&self) -> [bool; 2] {
        [self.key.is_named(), self.value.is_named()]
    }

    /// The new key and value. Each is `None` if the spec names no field for it.
    pub fn select(&self, mut record: &[u8]) -> (Option<Vec<u8>>, Option<Vec<u8>>) {
        let mut fields = Vec::new();
        while let Some(at) = find(record, &self.separator) {
            fields.push(&record[..at]);
            record = &record[at + self.separator.len()..];
        }
        fields.push(record);
        while fields.len() > 1 && fields.pop_if(|last| last.is_empty()).is_some() {}
        (self.key.join(&fields, &self.separator), self.value.join(&fields, &self.separator))
    }
}

impl Fields {
    fn parse(spec: &str) -> Option<Self> {
        let mut fields = Self::default();
        for item in spec.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let first = if first.is_empty() { 0 } else { first.parse().ok()? };
            if last.is_empty() {
                fields.all_from = Some(first);
            } else {
                fields.listed.extend(first..=last.parse().ok()?);
            }
        }
        Some(fields)
    }

    fn is_named(&self) -> bool {
        !self.listed.is_empty() || self.all_from.is_some()
    }

    fn join(&self, fields: &[&[u8]], separator: &[u8]) -> Option<Vec<u8>> {
        let listed = self.listed.iter().map(|&number| fields.get(usize::from(number)).copied().unwrap_or_default());
        let rest = fields.iter().copied().skip(self.all_from.map_or(usize::MAX, usize::from));
        self.is_named().then(|| listed.chain(rest).collect::<Vec<_>>().join(separator))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_chosen_by_number_and_by_range() {
        let mut settings = Settings::default();
        settings.assign("mapred.data.field.separator=.").unwrap();
        settings.assign("map.output.key.value.fields.spec=9,3,0-1:2-").unwrap();
        let selected = FieldSelection::new(&settings, streaming::MAP_SELECTION).unwrap().select(b"a.b.c.d");
        assert_eq!(selected, (Some(b".d.a.b".into()), Some(b"c.d".into())));
    }
}

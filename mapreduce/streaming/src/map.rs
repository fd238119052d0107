//! The map side: one process of the user's command for each split, fed the whole split.

use minidfs_engine::{MapInput, Task};
use minidfs_formats::Writable;
use minidfs_protocol::{Context, Result, Settings, settings::streaming};

use crate::{
    builtin::FieldSelection,
    classes::{InputKeys, MAPPERS, MapperClass},
    framing::{Feeder, Framing, Parser, separator, write_text},
    script::Script,
    wire::Wire,
};

pub enum Mapper {
    Script {
        script: Script,
        hides_key: bool,
        input_as_text: bool,
    },
    /// Passes each record on, with key and value swapped or not.
    Pass {
        swaps: bool,
        input_as_text: bool,
    },
    FieldSelection {
        selection: FieldSelection,
        hides_key: bool,
    },
}

impl Mapper {
    pub fn new(settings: &Settings, input_keys: InputKeys) -> Result<Self> {
        let command = settings.get(streaming::MAPPER)?.unwrap_or_else(|| "IdentityMapper".to_owned());
        let hides_key = settings.get(streaming::IGNORE_KEY)?.unwrap_or(input_keys == InputKeys::Hidden);
        let input_as_text = input_keys == InputKeys::AsText;
        Ok(match MAPPERS.named_unless_command(&command)? {
            Some(MapperClass::Identity) => Self::Pass { swaps: false, input_as_text },
            Some(MapperClass::Inverse) => Self::Pass { swaps: true, input_as_text },
            Some(MapperClass::FieldSelection) => {
                Self::FieldSelection { selection: FieldSelection::new(settings, streaming::MAP_SELECTION)?, hides_key }
            }
            None => {
                let framing = Framing::of(settings, streaming::MAP_INPUT)?;
                let feeder = Feeder { framing, separator: settings.get(streaming::MAP_INPUT_SEPARATOR)?.into_bytes() };
                let parser = Parser::new(
                    Framing::of(settings, streaming::MAP_OUTPUT)?,
                    separator(settings, streaming::MAP_OUTPUT_SEPARATOR)?,
                    settings.get(streaming::MAP_KEY_FIELDS)?,
                );
                let script = Script { role: "mapper", command, feeder, parser };
                Self::Script { script, hides_key: hides_key && framing == Framing::Text, input_as_text }
            }
        })
    }

    /// Of the keys and of the values that it emits.
    pub fn wires(&self) -> [Wire; 2] {
        match self {
            Self::Script { script, .. } => Wire::of(script.parser.framing),
            Self::Pass { input_as_text: false, .. } => [Wire::Tagged; 2],
            Self::Pass { input_as_text: true, .. } | Self::FieldSelection { .. } => [Wire::Text; 2],
        }
    }

    /// `wire` says how a mapper that passes records on is to encode them.
    pub fn run(
        &self,
        task: &Task,
        input: &mut MapInput,
        wire: Wire,
        mut emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut key_scratch, mut value_scratch) = (Vec::new(), Vec::new());
        match self {
            Self::Script { script, hides_key, input_as_text } => {
                let first_range = input.current_range().clone();
                let feed = |out: &mut Vec<u8>| {
                    let Some((mut key, mut value)) = input.next_record()? else { return Ok(false) };
                    if *input_as_text {
                        key = Writable::Text(Wire::Text.encode(key, &mut key_scratch));
                        value = Writable::Text(Wire::Text.encode(value, &mut value_scratch));
                    }
                    script.feeder.write((!hides_key).then_some(key), value, out);
                    Ok(true)
                };
                let outcome = script.run(task, Some(&first_range), feed, emit);
                match input.current_range() {
                    range if *range == first_range => outcome?,
                    range => outcome.context(|| format!("at or before {range}"))?,
                }
            }
            Self::Pass { swaps, .. } => {
                while let Some((key, value)) = input.next_record()? {
                    let (key, value) = if *swaps { (value, key) } else { (key, value) };
                    emit(wire.encode(key, &mut key_scratch), wire.encode(value, &mut value_scratch))?;
                }
            }
            Self::FieldSelection { selection, hides_key } => {
                while let Some((key, value)) = input.next_record()? {
                    let mut record = Vec::new();
                    if !hides_key {
                        write_text(key, &mut record);
                        record.extend_from_slice(&selection.separator);
                    }
                    write_text(value, &mut record);
                    match selection.select(&record) {
                        (Some(key), value) => emit(&key, &value.unwrap_or_default())?,
                        (None, value) => emit(&value.unwrap_or_default(), &[])?,
                    }
                }
            }
        }
        Ok(())
    }
}

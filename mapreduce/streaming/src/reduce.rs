//! The reduce side, and the combiner, which is a reducer run on a map's sorted output.
//!
//! A script is not called once for each key. One process gets every record of the partition, sorted, and must notice
//! for itself where one key ends and the next begins.

use std::sync::Arc;

use minidfs_engine::{Combiner, Groups, Task};
use minidfs_protocol::{Context, Result, Settings, settings::streaming};

use crate::{
    builtin::{
        FieldSelection,
        aggregate::{Aggregator, excerpt},
    },
    classes::{COMBINERS, REDUCERS, ReducerClass},
    framing::{Feeder, Framing, Parser, separator},
    script::Script,
    shuffle::Shuffle,
    wire::Wire,
};

#[derive(Clone)]
pub enum Reducer {
    Script(Script),
    Identity,
    /// As a combiner it keeps its keys whole and emits partial results.
    Aggregate {
        is_combiner: bool,
    },
    FieldSelection(FieldSelection),
}

impl Reducer {
    pub fn new(settings: &Settings) -> Result<Self> {
        let Some(command) = settings.get(streaming::REDUCER)? else { return Ok(Self::Identity) };
        Ok(match REDUCERS.named_unless_command(&command)? {
            Some(ReducerClass::Identity) => Self::Identity,
            Some(ReducerClass::Aggregate) => Self::Aggregate { is_combiner: false },
            Some(ReducerClass::FieldSelection) => {
                Self::FieldSelection(FieldSelection::new(settings, streaming::REDUCE_SELECTION)?)
            }
            None => {
                let framing = Framing::of(settings, streaming::REDUCE_OUTPUT)?;
                Self::script(settings, "reducer", command, framing, settings.get(streaming::REDUCE_KEY_FIELDS)?)?
            }
        })
    }

    pub fn combiner(settings: &Settings) -> Result<Option<Self>> {
        let aggregate = Some(Self::Aggregate { is_combiner: true });
        if let Self::Aggregate { .. } = Self::new(settings)? {
            return Ok(aggregate);
        }
        let Some(command) = settings.get(streaming::COMBINER)? else { return Ok(None) };
        Ok(match COMBINERS.named_unless_command(&command)? {
            Some(ReducerClass::Aggregate) => aggregate,
            Some(_) => Some(Self::Identity),
            None => {
                // Its keys must be those of the map. Hadoop would cut them as the reducer's, and so break their order.
                let has_maps_separator = settings.get(streaming::MAP_OUTPUT_SEPARATOR)?
                    == settings.get(streaming::REDUCE_OUTPUT_SEPARATOR)?;
                let is_cut_like_map = has_maps_separator && !settings.is_set(streaming::REDUCE_KEY_FIELDS);
                let key_fields = if is_cut_like_map { streaming::MAP_KEY_FIELDS } else { streaming::REDUCE_KEY_FIELDS };
                let framing = Framing::of(settings, streaming::MAP_OUTPUT)?;
                Some(Self::script(settings, "combiner", command, framing, settings.get(key_fields)?)?)
            }
        })
    }

    fn script(
        settings: &Settings,
        role: &'static str,
        command: String,
        output: Framing,
        key_fields: usize,
    ) -> Result<Self> {
        let framing = Framing::of(settings, streaming::REDUCE_INPUT)?;
        let feeder = Feeder { framing, separator: settings.get(streaming::REDUCE_INPUT_SEPARATOR)?.into_bytes() };
        let parser = Parser::new(output, separator(settings, streaming::REDUCE_OUTPUT_SEPARATOR)?, key_fields);
        Ok(Self::Script(Script { role, command, feeder, parser }))
    }

    pub fn needs_text(&self) -> bool {
        matches!(self, Self::Aggregate { .. } | Self::FieldSelection(_))
    }

    /// Of the keys and of the values that it emits.
    pub fn wires(&self, shuffle: &Shuffle) -> [Wire; 2] {
        match self {
            Self::Script(script) => Wire::of(script.parser.framing),
            Self::Identity => shuffle.wires,
            Self::Aggregate { .. } => [Wire::Text; 2],
            Self::FieldSelection(selection) => {
                selection.has_parts().map(|has| if has { Wire::Text } else { Wire::Null })
            }
        }
    }

    pub fn into_combiner(self, task: Arc<Task>, shuffle: Shuffle) -> Combiner {
        Box::new(move |groups, emit| {
            let mut packed = Vec::new();
            self.run(&task, &shuffle, groups, |key, value| emit(shuffle.pack(key, &mut packed), value))
        })
    }

    pub fn run(
        &self,
        task: &Task,
        shuffle: &Shuffle,
        groups: &mut Groups,
        mut emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Script(script) => run_script(script, task, shuffle, groups, emit),
            Self::Identity => for_each_record(shuffle, groups, emit),
            Self::FieldSelection(selection) => for_each_record(shuffle, groups, |key, value| {
                let (key, value) = selection.select(&[key, &selection.separator, value].concat());
                emit(&key.unwrap_or_default(), &value.unwrap_or_default())
            }),
            Self::Aggregate { is_combiner } => {
                while groups.next_group()? {
                    aggregate(shuffle, groups, *is_combiner, &mut emit)?;
                }
                Ok(())
            }
        }
    }
}

fn for_each_record(
    shuffle: &Shuffle,
    groups: &mut Groups,
    mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
) -> Result<()> {
    while groups.next_group()? {
        while let Some((key, value)) = groups.next_record()? {
            visit(shuffle.unpack(key), value)?;
        }
    }
    Ok(())
}

fn run_script(
    script: &Script,
    task: &Task,
    shuffle: &Shuffle,
    groups: &mut Groups,
    mut emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
) -> Result<()> {
    let has_input = groups.next_group()?;
    let [key_wire, value_wire] = shuffle.wires;
    let is_verbatim = key_wire == Wire::TypedBytes && script.feeder.framing == Framing::TypedBytes;
    let (mut key_scratch, mut value_scratch) = (Vec::new(), Vec::new());
    let feed = |out: &mut Vec<u8>| {
        let Some((key, value)) = groups.next_record()? else { return groups.next_group() };
        let key = shuffle.unpack(key);
        if is_verbatim {
            out.extend_from_slice(key);
            out.extend_from_slice(value);
        } else {
            script.feeder.write(
                Some(key_wire.decode(key, &mut key_scratch)),
                value_wire.decode(value, &mut value_scratch),
                out,
            );
        }
        Ok(true)
    };
    // As in Hadoop, a reducer with no input runs, but what it prints is dropped. Many print "None 0" then.
    script.run(task, None, feed, |key, value| if has_input { emit(key, value) } else { Ok(()) })
}

fn aggregate(
    shuffle: &Shuffle,
    groups: &mut Groups,
    is_combiner: bool,
    emit: &mut impl FnMut(&[u8], &[u8]) -> Result<()>,
) -> Result<()> {
    let key = shuffle.unpack(groups.key()).to_vec();
    let (mut aggregator, name) = Aggregator::for_key(&key)?;
    while let Some((_, value)) = groups.next_record()? {
        aggregator.add(value).context(|| format!("cannot aggregate {}", excerpt(&key)))?;
    }
    if is_combiner {
        aggregator.partial().iter().try_for_each(|value| emit(&key, value))
    } else {
        emit(name, &aggregator.report())
    }
}

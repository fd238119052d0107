//! Where a Streaming job's keys go, and in what order they arrive.

use std::sync::Arc;

use minidfs_engine::{Combiner, KeyOrder, ShuffleRules, hash_partition};
use minidfs_protocol::{Result, Settings, settings::streaming};

use crate::{
    classes::{COMPARATORS, KeyPart, PARTITIONERS},
    key_fields::{FieldOrder, FieldPartitioner},
    wire::Wire,
};

#[derive(Clone)]
pub struct Shuffle {
    /// Of the keys and of the values.
    pub wires: [Wire; 2],
    order: Option<FieldOrder>,
    partitioner: Option<FieldPartitioner>,
}

impl Shuffle {
    /// A built-in mapper's types are given up for text if anything is to look inside its keys or values.
    pub fn new(settings: &Settings, map_wires: [Wire; 2], needs_text: bool) -> Result<Self> {
        let order = match settings.get(streaming::COMPARATOR)?.map(|class| COMPARATORS.named(&class)).transpose()? {
            Some(KeyPart::Fields) => FieldOrder::new(settings)?,
            Some(KeyPart::Whole) | None => None,
        };
        let partitioner = match PARTITIONERS.named(&settings.get(streaming::PARTITIONER)?)? {
            KeyPart::Fields => Some(FieldPartitioner::new(settings)?),
            KeyPart::Whole => None,
        };
        let needs_text = needs_text || order.is_some() || partitioner.is_some();
        let wires = map_wires.map(|wire| if wire == Wire::Tagged && needs_text { Wire::Text } else { wire });
        Ok(Self { wires, order, partitioner })
    }

    /// A key as the engine is to sort it.
    #[inline]
    pub fn pack<'a>(&self, key: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let Some(order) = &self.order else { return key };
        order.pack(key, scratch);
        scratch
    }

    #[inline]
    pub fn unpack<'a>(&self, packed: &'a [u8]) -> &'a [u8] {
        if self.order.is_some() { FieldOrder::unpack(packed).1 } else { packed }
    }

    pub fn rules(&self, reduces: u32, combiner: Option<Combiner>) -> ShuffleRules {
        let (for_partitioner, for_trace) = (self.clone(), self.clone());
        ShuffleRules {
            partitioner: Box::new(move |key| Ok(hash_partition(for_partitioner.java_hash(key), reduces))),
            sort_order: KeyOrder::Bytes,
            grouping: match self.order {
                Some(_) => KeyOrder::Custom(Arc::new(|a, b| FieldOrder::unpack(a).0.cmp(FieldOrder::unpack(b).0))),
                None => KeyOrder::Bytes,
            },
            combiner,
            describe: Box::new(move |key, value| {
                let [key_wire, value_wire] = for_trace.wires;
                (as_text(key_wire, for_trace.unpack(key)), as_text(value_wire, value))
            }),
        }
    }

    #[inline]
    fn java_hash(&self, packed: &[u8]) -> i32 {
        let key = self.unpack(packed);
        self.partitioner.as_ref().map_or_else(|| self.wires[0].java_hash(key), |fields| fields.java_hash(key))
    }
}

fn as_text(wire: Wire, bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    wire.decode(bytes, &mut Vec::new()).write_text(&mut text);
    text
}

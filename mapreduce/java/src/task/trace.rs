//! Joins the engine's steps and the JVM's into one trace.
//!
//! Only the JVM can put a Writable into words. So while the engine traces, it gets a number to stand in for each
//! record. At the end, the few records that its steps kept are sent to the JVM, and their words come back.

use minidfs_engine::Trace;
use minidfs_protocol::{
    Result,
    messages::jobs::{MAX_TRACE_STEPS, MAX_TRACED_RECORDS, Stage, TraceStep, TracedRecord},
};
use parking_lot::Mutex;

use super::keys::KeyKind;
use crate::wire::Received;

const MAX_SAMPLES: usize = MAX_TRACE_STEPS * MAX_TRACED_RECORDS;
const MAX_SAMPLE_BYTES: usize = 2 << 10;

type Record = (Vec<u8>, Vec<u8>);

#[derive(Default)]
pub struct Samples(Mutex<Vec<Record>>);

impl Samples {
    pub fn stand_in(&self, kind: KeyKind, key: &[u8], value: &[u8]) -> Record {
        let mut samples = self.0.lock();
        if samples.len() == MAX_SAMPLES || key.len() + value.len() > MAX_SAMPLE_BYTES {
            return Record::default();
        }
        let mut serialized = Vec::new();
        kind.to_serialized(key, &mut serialized);
        samples.push((serialized, value.to_vec()));
        ((samples.len() - 1).to_string().into_bytes(), Vec::new())
    }

    /// The records that these steps show, in order. A step shows none if one of them was not kept.
    pub fn wanted_by(&self, steps: &mut [TraceStep]) -> Vec<Record> {
        let (samples, mut wanted) = (self.0.lock(), Vec::new());
        for step in steps {
            let find = |record: &TracedRecord| samples.get(record.key.parse::<usize>().ok()?).cloned();
            match step.records.iter().flatten().map(find).collect::<Option<Vec<_>>>() {
                Some(records) => wanted.extend(records),
                None => step.records = None,
            }
        }
        wanted
    }
}

/// Reads the JVM's steps, and then the words for the engine's records.
pub fn assemble(trace: &Trace, mut steps: Vec<TraceStep>, done: &mut Received, start_micros: u64) -> Result<()> {
    let of_jvm = done.list(|step| read_step(step, start_micros))?;
    for record in steps.iter_mut().flat_map(|step| step.records.iter_mut().flatten()) {
        (record.key, record.value) = (done.text()?, done.text()?);
    }
    steps.into_iter().chain(of_jvm).for_each(|step| trace.note(step));
    Ok(())
}

fn read_step(step: &mut Received, start_micros: u64) -> Result<TraceStep> {
    let mut read = TraceStep {
        stage: serde_json::from_value::<Stage>(step.text()?.into())?,
        start_micros: start_micros + step.count()?,
        end_micros: start_micros + step.count()?,
        records_in: step.count()?,
        records_out: step.count()?,
        bytes_in: step.count()?,
        bytes_out: step.count()?,
        buffer_bytes: Some(step.count()?).filter(|bytes| *bytes > 0),
        note: step.text()?,
        repeats: 1,
        from: None,
        records: None,
    };
    let records = step.list(|record| {
        Ok(TracedRecord { key: record.text()?, value: record.text()?, partition: record.number()?.try_into().ok() })
    })?;
    read.records = Some(records).filter(|records| records.len() as u64 == read.records_out);
    Ok(read)
}

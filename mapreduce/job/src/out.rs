//! Where a mapper, a combiner or a reducer puts its records.

use std::ops::Deref;

use minidfs_engine::OutputFiles;
use minidfs_formats::Writable;

use crate::{Context, Datum, Error, Result, job::Outputs};

type EngineResult = minidfs_protocol::Result<()>;

/// Takes keys of the type `K` and values of the type `V`. It is the task's [`Context`] too.
pub struct Out<'a, K: ?Sized, V: ?Sized> {
    sink: &'a mut dyn Sink<K, V>,
    pub(crate) context: Context,
    outputs: &'a Outputs,
    /// Kept until the user's function returns, so that `emit` needs no `?`.
    failure: Option<Error>,
    named_scratch: Scratch,
}

impl<'a, K: ?Sized, V: ?Sized> Out<'a, K, V> {
    pub(crate) fn new(sink: &'a mut dyn Sink<K, V>, context: Context, outputs: &'a Outputs) -> Self {
        Self { sink, context, outputs, failure: None, named_scratch: Scratch::default() }
    }

    #[inline]
    pub fn emit(&mut self, key: &K, value: &V) {
        if self.failure.is_none()
            && let Err(failure) = self.sink.put(key, value)
        {
            self.failure = Some(failure);
        }
    }

    /// Writes a record of any types straight to another output of the job: the file `NAME-r-00000`, or `NAME-m-00000`
    /// from a map. Slashes in the name make folders.
    pub fn emit_to<A: Datum + ?Sized, B: Datum + ?Sized>(&mut self, name: &str, key: &A, value: &B) {
        let (key, value) = self.named_scratch.writables(key, value, self.outputs.format(name).is_text());
        if self.failure.is_none() {
            self.failure = self.sink.put_named(name, key, value).err();
        }
    }

    #[inline]
    pub(crate) fn check(&mut self) -> Result {
        if self.failure.is_some() { self.failure.take().map_or(Ok(()), Err) } else { Ok(()) }
    }
}

impl<K: ?Sized, V: ?Sized> Deref for Out<'_, K, V> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

/// Room to encode one key and one value, used again for each record.
#[derive(Default)]
pub struct Scratch(Vec<u8>, Vec<u8>);

impl Scratch {
    #[inline]
    fn writables<'a, K: Datum + ?Sized, V: Datum + ?Sized>(
        &'a mut self,
        key: &'a K,
        value: &'a V,
        as_text: bool,
    ) -> (Writable<'a>, Writable<'a>) {
        (key.to_writable(as_text, &mut self.0), value.to_writable(as_text, &mut self.1))
    }
}

pub trait Sink<K: ?Sized, V: ?Sized> {
    fn put(&mut self, key: &K, value: &V) -> Result;
    fn put_named(&mut self, name: &str, key: Writable, value: Writable) -> Result;
}

/// Writes to the task's part file.
pub struct ToFile<'a, 'b> {
    files: &'a mut OutputFiles<'b>,
    as_text: bool,
    scratch: Scratch,
}

impl<'a, 'b> ToFile<'a, 'b> {
    pub fn new(files: &'a mut OutputFiles<'b>, outputs: &Outputs) -> Self {
        Self { files, as_text: outputs.format("").is_text(), scratch: Scratch::default() }
    }
}

impl<K: Datum + ?Sized, V: Datum + ?Sized> Sink<K, V> for ToFile<'_, '_> {
    fn put(&mut self, key: &K, value: &V) -> Result {
        let (key, value) = self.scratch.writables(key, value, self.as_text);
        Ok(self.files.write(key, value)?)
    }

    fn put_named(&mut self, name: &str, key: Writable, value: Writable) -> Result {
        Ok(self.files.write_named(name, key, value)?)
    }
}

/// Hands each record to `put`, which takes it towards the reducers.
pub struct ToShuffle<'a, 'b, P> {
    pub put: P,
    pub named: Named<'a, 'b>,
}

/// What becomes of records for named outputs.
pub enum Named<'a, 'b> {
    Written(&'a mut OutputFiles<'b>),
    /// The driver is only sampling keys.
    Dropped,
    /// A combiner may run any number of times, so it must not write.
    Refused,
}

impl<K: ?Sized, V: ?Sized, P: FnMut(&K, &V) -> EngineResult> Sink<K, V> for ToShuffle<'_, '_, P> {
    fn put(&mut self, key: &K, value: &V) -> Result {
        Ok((self.put)(key, value)?)
    }

    fn put_named(&mut self, name: &str, key: Writable, value: Writable) -> Result {
        match &mut self.named {
            Named::Written(files) => Ok(files.write_named(name, key, value)?),
            Named::Dropped => Ok(()),
            Named::Refused => Err(format!("a combiner cannot write to the output \"{name}\"").into()),
        }
    }
}

/// Makes a function of bytes take typed records.
pub fn encoding<K: Datum + ?Sized, V: Datum + ?Sized>(
    mut put: impl FnMut(&[u8], &[u8]) -> EngineResult,
) -> impl FnMut(&K, &V) -> EngineResult {
    let mut scratch = Scratch::default();
    move |key, value| put(key.encode(&mut scratch.0), value.encode(&mut scratch.1))
}

//! Mappers and reducers, and the loops that call them.
//!
//! Most are plain functions. One that keeps state between records is a type that implements [`Mapper`] or [`Reducer`]:
//! the function that makes it is Hadoop's `setup`, and `clean_up` is its `cleanup`.

use std::{borrow::Borrow, iter::Sum, marker::PhantomData};

use minidfs_engine::{Groups, MapInput};

use crate::{Datum, Field, Out, Result, Values};

pub trait Mapper {
    type InKey: Datum + ?Sized;
    type InValue: Datum + ?Sized;
    type Key: Datum + ?Sized;
    type Value: Datum + ?Sized;

    fn map(&mut self, key: &Self::InKey, value: &Self::InValue, out: &mut Out<Self::Key, Self::Value>) -> Result;

    /// Called after the last record.
    fn clean_up(&mut self, _out: &mut Out<Self::Key, Self::Value>) -> Result {
        Ok(())
    }
}

pub trait Reducer {
    type InKey: Datum + ?Sized;
    type InValue: Datum + ?Sized;
    type Key: Datum + ?Sized;
    type Value: Datum + ?Sized;

    fn reduce(
        &mut self,
        key: &Self::InKey,
        values: Values<Self::InValue>,
        out: &mut Out<Self::Key, Self::Value>,
    ) -> Result;

    /// Called after the last key.
    fn clean_up(&mut self, _out: &mut Out<Self::Key, Self::Value>) -> Result {
        Ok(())
    }
}

/// A closure that serves as a [`Mapper`] or a [`Reducer`], with the types of its records.
pub struct Closure<F, A: ?Sized, B: ?Sized, K: ?Sized, V: ?Sized>(F, PhantomData<fn(&A, &B, &K, &V)>);

/// Makes a closure a [`Mapper`], for a set-up function to return.
pub fn mapper<F, A: ?Sized, B: ?Sized, K: ?Sized, V: ?Sized>(map: F) -> Closure<F, A, B, K, V>
where
    F: FnMut(&A, &B, &mut Out<K, V>) -> Result,
{
    Closure(map, PhantomData)
}

/// Makes a closure a [`Reducer`], for a set-up function to return.
pub fn reducer<F, A: ?Sized, B: ?Sized, K: ?Sized, V: ?Sized>(reduce: F) -> Closure<F, A, B, K, V>
where
    F: FnMut(&A, Values<B>, &mut Out<K, V>) -> Result,
{
    Closure(reduce, PhantomData)
}

impl<F, A: Datum + ?Sized, B: Datum + ?Sized, K: Datum + ?Sized, V: Datum + ?Sized> Mapper for Closure<F, A, B, K, V>
where
    F: FnMut(&A, &B, &mut Out<K, V>) -> Result,
{
    type InKey = A;
    type InValue = B;
    type Key = K;
    type Value = V;

    #[inline]
    fn map(&mut self, key: &A, value: &B, out: &mut Out<K, V>) -> Result {
        self.0(key, value, out)
    }
}

impl<F, A: Datum + ?Sized, B: Datum + ?Sized, K: Datum + ?Sized, V: Datum + ?Sized> Reducer for Closure<F, A, B, K, V>
where
    F: FnMut(&A, Values<B>, &mut Out<K, V>) -> Result,
{
    type InKey = A;
    type InValue = B;
    type Key = K;
    type Value = V;

    #[inline]
    fn reduce(&mut self, key: &A, values: Values<B>, out: &mut Out<K, V>) -> Result {
        self.0(key, values, out)
    }
}

/// A mapper that passes each record on.
pub fn identity<K: ?Sized, V: ?Sized>(key: &K, value: &V, out: &mut Out<K, V>) -> Result {
    out.emit(key, value);
    Ok(())
}

/// A reducer that passes each record on.
pub fn keep<K: ?Sized, V: Datum + ?Sized>(key: &K, values: Values<V>, out: &mut Out<K, V>) -> Result {
    values.each(|value| out.emit(key, value));
    Ok(())
}

/// A reducer, or a combiner, that adds up each key's values.
pub fn sum<K: ?Sized, V: Field + Sum>(key: &K, values: Values<V>, out: &mut Out<K, V>) -> Result {
    out.emit(key, &values.sum());
    Ok(())
}

/// Maps the input's records, up to `limit` of them.
pub(crate) fn map_all<M: Mapper>(
    mut mapper: M,
    input: &mut MapInput,
    limit: u64,
    out: &mut Out<M::Key, M::Value>,
) -> Result {
    let spans_files = input.spans_files;
    for _ in 0..limit {
        let Some((key, value)) = input.next_record()? else { break };
        let (key, value) = (M::InKey::from_writable(key)?, M::InValue::from_writable(value)?);
        if spans_files {
            // The record borrows the reader, which can tell its file only once the record is copied.
            let (key, value) = (key.into_owned(), value.into_owned());
            if out.split() != Some(input.current_range()) {
                out.context.split = Some(input.current_range().clone());
            }
            mapper.map(key.borrow(), value.borrow(), out)?;
        } else {
            mapper.map(&key, &value, out)?;
        }
        out.check()?;
    }
    mapper.clean_up(out)?;
    out.check()
}

pub(crate) fn reduce_all<R: Reducer>(mut reducer: R, groups: &mut Groups, out: &mut Out<R::Key, R::Value>) -> Result {
    let (mut key_bytes, mut failure) = (Vec::new(), None);
    while groups.next_group()? {
        groups.key().clone_into(&mut key_bytes);
        let reduced = reducer.reduce(&*R::InKey::decode(&key_bytes)?, Values::new(groups, &mut failure), out);
        failure.take().map_or(reduced, Err)?;
        out.check()?;
    }
    reducer.clean_up(out)?;
    out.check()
}

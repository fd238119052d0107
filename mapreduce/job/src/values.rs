//! The values of one key, as a reducer gets them.

use std::{borrow::Cow, marker::PhantomData};

use minidfs_engine::Groups;

use crate::{Datum, Error, Result};

/// An iterator over a key's values, which can be read once. They stream from the merge, so there may be more than fit
/// in memory. They come in the order of the maps, and of each map's output.
pub struct Values<'a, 'b, V: ?Sized> {
    groups: &'a mut Groups<'b>,
    /// A value that cannot be read ends the iteration, and fails the task once the reducer returns.
    failure: &'a mut Option<Error>,
    values: PhantomData<V>,
}

impl<'a, 'b, V: Datum + ?Sized> Values<'a, 'b, V> {
    pub(crate) fn new(groups: &'a mut Groups<'b>, failure: &'a mut Option<Error>) -> Self {
        Self { groups, failure, values: PhantomData }
    }

    /// Lends each value in turn. For `Text`, `str` and `[u8]` this saves the copy that iterating makes.
    #[inline]
    pub fn each(mut self, mut visit: impl FnMut(&V)) {
        while let Some(value) = self.next_value() {
            visit(&value);
        }
    }

    #[inline]
    fn next_value(&mut self) -> Option<Cow<'_, V>> {
        if self.failure.is_some() {
            return None;
        }
        let value: Result<Cow<V>> = match self.groups.next_record() {
            Ok(record) => V::decode(record?.1),
            Err(failure) => Err(failure.into()),
        };
        value.map_err(|failure| *self.failure = Some(failure)).ok()
    }
}

impl<V: Datum + ?Sized> Iterator for Values<'_, '_, V> {
    type Item = V::Owned;

    #[inline]
    fn next(&mut self) -> Option<V::Owned> {
        self.next_value().map(Cow::into_owned)
    }
}

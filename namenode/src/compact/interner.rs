//! Keeps one copy of a value that many share, such as "owned by alice, mode 644, three replicas".

use std::{borrow::Borrow, hash::Hash, sync::Arc};

use foldhash::HashSet;

pub struct Interner<T> {
    values: HashSet<Shared<T>>,
    /// Unused values are dropped each time the set has doubled.
    sweep_at: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Shared<T>(Arc<T>);

impl<T> Borrow<T> for Shared<T> {
    fn borrow(&self) -> &T {
        &self.0
    }
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), sweep_at: 0 }
    }
}

impl<T: Eq + Hash> Interner<T> {
    pub fn intern(&mut self, value: T) -> Arc<T> {
        if let Some(Shared(known)) = self.values.get(&value) {
            return known.clone();
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|Shared(value)| Arc::strong_count(value) > 1);
            self.sweep_at = self.values.len() * 2 + 64;
        }
        let value = Arc::new(value);
        self.values.insert(Shared(value.clone()));
        value
    }
}

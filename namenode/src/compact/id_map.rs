//! A map for ids that are handed out in order.
//!
//! Neighbouring ids share a page: a bitmap of those present, and their values side by side. So a value costs nothing
//! beyond itself. The page is also the unit that is stored, and the map remembers which pages have changed.

use std::collections::{BTreeMap, BTreeSet};

/// Part of the stored format.
const PAGE_IDS: u64 = 32;

pub struct IdMap<T> {
    pages: BTreeMap<u64, Page<T>>,
    changed: BTreeSet<u64>,
    len: usize,
}

struct Page<T> {
    present: u32,
    values: Vec<T>,
}

impl<T> Page<T> {
    /// Where the value of `id` is, or else where it would go.
    fn position(&self, id: u64) -> Result<usize, usize> {
        let before = (self.present & (bit(id) - 1)).count_ones() as usize;
        if self.present & bit(id) != 0 { Ok(before) } else { Err(before) }
    }

    fn iter(&self, number: u64) -> impl Iterator<Item = (u64, &T)> {
        (number * PAGE_IDS..(number + 1) * PAGE_IDS).filter(|&id| self.present & bit(id) != 0).zip(&self.values)
    }
}

fn bit(id: u64) -> u32 {
    1 << (id % PAGE_IDS)
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { pages: BTreeMap::new(), changed: BTreeSet::new(), len: 0 }
    }
}

impl<T> IdMap<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, id: u64) -> Option<&T> {
        let page = self.pages.get(&(id / PAGE_IDS))?;
        Some(&page.values[page.position(id).ok()?])
    }

    pub fn mark_changed(&mut self, id: u64) {
        self.changed.insert(id / PAGE_IDS);
    }

    pub fn get_mut(&mut self, id: u64) -> Option<&mut T> {
        self.mark_changed(id);
        self.get_mut_unstored(id)
    }

    /// For changing a part of the value that is not stored.
    pub fn get_mut_unstored(&mut self, id: u64) -> Option<&mut T> {
        let page = self.pages.get_mut(&(id / PAGE_IDS))?;
        let position = page.position(id).ok()?;
        Some(&mut page.values[position])
    }

    pub fn insert(&mut self, id: u64, value: T) {
        self.mark_changed(id);
        self.insert_loaded(id, value);
    }

    /// For a value that comes from the store.
    pub fn insert_loaded(&mut self, id: u64, value: T) {
        let page = self.pages.entry(id / PAGE_IDS).or_insert(Page { present: 0, values: Vec::new() });
        let position = page.position(id).expect_err("an id is used once");
        page.values.insert(position, value);
        page.present |= bit(id);
        self.len += 1;
    }

    pub fn remove(&mut self, id: u64) -> Option<T> {
        let page = self.pages.get_mut(&(id / PAGE_IDS))?;
        let value = page.values.remove(page.position(id).ok()?);
        page.present &= !bit(id);
        if page.values.is_empty() {
            self.pages.remove(&(id / PAGE_IDS));
        } else if page.values.len() * 4 <= page.values.capacity() {
            page.values.shrink_to_fit();
        }
        self.mark_changed(id);
        self.len -= 1;
        Some(value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.pages.iter().flat_map(|(&number, page)| page.iter(number))
    }

    pub fn values_mut_unstored(&mut self) -> impl Iterator<Item = &mut T> {
        self.pages.values_mut().flat_map(|page| &mut page.values)
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// The number and the contents of each page that has changed since the last call.
    pub fn take_changed_pages(&mut self) -> impl Iterator<Item = (u64, Vec<(u64, &T)>)> {
        let pages = &self.pages;
        let contents = move |number| pages.get(&number).into_iter().flat_map(move |page| page.iter(number)).collect();
        std::mem::take(&mut self.changed).into_iter().map(move |number| (number, contents(number)))
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn it_agrees_with_an_ordinary_map() {
        let mut random = StdRng::seed_from_u64(1);
        let (mut map, mut model) = (IdMap::default(), BTreeMap::new());
        for value in 0..5000 {
            let id = random.random_range(0..200);
            assert_eq!(map.get(id), model.get(&id));
            assert_eq!(map.remove(id), model.remove(&id));
            if random.random() {
                map.insert(id, value);
                model.insert(id, value);
            }
        }
        assert!(map.iter().eq(model.iter().map(|(id, value)| (*id, value))));
        assert_eq!(map.len(), model.len());
    }
}

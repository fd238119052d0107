//! A folder's children in name order.
//!
//! Only their ids are kept, since each inode knows its own name. The list is cut into runs, so that adding a child
//! to a folder of a million moves a few hundred ids and not half a million.

use minidfs_protocol::ids::InodeId;

use super::Inode;
use crate::compact::IdMap;

const LONGEST_RUN: usize = 512;

#[derive(Default)]
pub struct Children {
    /// None is empty.
    runs: Vec<Vec<InodeId>>,
    len: usize,
}

fn name_of(inodes: &IdMap<Inode>, id: InodeId) -> &str {
    &inodes.get(id.0).expect("a child exists").name
}

impl Children {
    pub fn from_unsorted(mut ids: Vec<InodeId>, inodes: &IdMap<Inode>) -> Self {
        ids.sort_by_cached_key(|&id| name_of(inodes, id));
        Self { runs: ids.chunks(LONGEST_RUN).map(<[_]>::to_vec).collect(), len: ids.len() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn last(&self) -> Option<InodeId> {
        self.runs.last()?.last().copied()
    }

    /// The run for this name, and where in the run the name is or would go.
    fn search(&self, name: &str, inodes: &IdMap<Inode>) -> (usize, Result<usize, usize>) {
        let Some((_, later)) = self.runs.split_first() else { return (0, Err(0)) };
        let run = later.partition_point(|run| name_of(inodes, run[0]) <= name);
        (run, self.runs[run].binary_search_by(|&id| name_of(inodes, id).cmp(name)))
    }

    pub fn get(&self, name: &str, inodes: &IdMap<Inode>) -> Option<InodeId> {
        let (run, position) = self.search(name, inodes);
        position.ok().map(|position| self.runs[run][position])
    }

    pub fn insert(&mut self, id: InodeId, inodes: &IdMap<Inode>) {
        let (run, position) = self.search(name_of(inodes, id), inodes);
        if self.runs.is_empty() {
            self.runs = vec![Vec::new()];
        }
        if self.runs[run].len() == LONGEST_RUN {
            let second_half = self.runs[run].split_off(LONGEST_RUN / 2);
            self.runs[run].shrink_to_fit();
            self.runs.insert(run + 1, second_half);
            return self.insert(id, inodes);
        }
        self.runs[run].insert(position.expect_err("names in a folder differ"), id);
        self.len += 1;
    }

    pub fn remove(&mut self, id: InodeId, inodes: &IdMap<Inode>) {
        let (run, position) = self.search(name_of(inodes, id), inodes);
        self.runs[run].remove(position.expect("a child is listed in its folder"));
        if self.runs[run].is_empty() {
            self.runs.remove(run);
        }
        self.len -= 1;
    }

    /// Those whose names come after `name`, and how many they are.
    pub fn after(&self, name: &str, inodes: &IdMap<Inode>) -> (impl Iterator<Item = InodeId> + use<'_>, usize) {
        let (run, position) = self.search(name, inodes);
        let skipped = position.map_or_else(|position| position, |position| position + 1);
        let runs = &self.runs[run..];
        (runs.iter().flatten().skip(skipped).copied(), runs.iter().map(Vec::len).sum::<usize>() - skipped)
    }
}

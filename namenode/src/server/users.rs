//! The groups of a user. As in HDFS, a client states only its name, and the master's host says the rest.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use minidfs_protocol::{Result, Settings, bail, os, settings::namenode::USER_GROUPS};
use parking_lot::Mutex;

use crate::User;

/// What Hadoop calls a browser, which states no name.
const ANONYMOUS: &str = "dr.who";
const CACHE_LIFETIME: Duration = Duration::from_secs(300);
const MOST_CACHED: usize = 10_000;

pub struct Users {
    declared: HashMap<String, Vec<String>>,
    cache: Mutex<HashMap<Arc<str>, Cached>>,
}

/// A user, and when its groups were looked up.
type Cached = (Instant, Arc<User>);

impl Users {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut declared = HashMap::new();
        for entry in settings.get(USER_GROUPS)?.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
            let Some((user, groups)) = entry.split_once('=') else {
                bail!(
                    InvalidArgument,
                    "the setting {} takes user=group,group;..., not \"{entry}\"",
                    USER_GROUPS.entry.name
                );
            };
            declared.insert(user.trim().to_owned(), groups.split(',').map(|group| group.trim().to_owned()).collect());
        }
        Ok(Self { declared, cache: Mutex::default() })
    }

    pub fn get(&self, name: &str) -> Arc<User> {
        let name = if name.is_empty() { ANONYMOUS } else { name };
        if let Some((_, user)) = self.cache.lock().get(name).filter(|(time, _)| time.elapsed() < CACHE_LIFETIME) {
            return user.clone();
        }
        let groups = self.declared.get(name).cloned().or_else(|| os::groups_of(name)).unwrap_or_default();
        let user = Arc::new(User { name: name.into(), groups });
        let mut cache = self.cache.lock();
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        cache.insert(user.name.clone(), (Instant::now(), user.clone()));
        user
    }
}

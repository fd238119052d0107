//! The NameNode's settings, read and checked once.

use std::time::Duration;

use minidfs_protocol::{
    Result, Settings, bail,
    credentials::Secret,
    settings::{namenode::*, storage},
    transfer::Published,
};

#[derive(Clone)]
pub struct Config {
    pub secret: Secret,
    pub superuser: String,
    pub superuser_group: String,
    pub published: Published,
    pub permissions_enabled: bool,
    pub block_size: u64,
    pub min_block_size: u64,
    pub max_blocks_per_file: usize,
    pub replication: u16,
    pub max_replication: u16,
    pub listing_page: usize,
    pub access_time_precision_ms: u64,
    pub lease_soft_limit: Duration,
    pub lease_hard_limit: Duration,
    pub dead_after: Duration,
    pub copies_per_node: usize,
    pub copy_timeout: Duration,
    pub trash_interval: Duration,
    pub trash_checkpoint_interval: Duration,
}

impl Config {
    pub fn new(settings: &Settings, secret: Secret, superuser: &str) -> Result<Self> {
        let minutes = |setting: minidfs_protocol::settings::Setting<f64>| -> Result<Duration> {
            let name = setting.entry.name;
            match Duration::try_from_secs_f64(settings.get(setting)? * 60.0) {
                Ok(duration) => Ok(duration),
                Err(_) => bail!(InvalidArgument, "the setting {name} takes a number of minutes, 0 or more"),
            }
        };
        let trash_interval = minutes(TRASH_INTERVAL_MINUTES)?;
        let checkpoints = minutes(TRASH_CHECKPOINT_MINUTES)?;
        Ok(Self {
            secret,
            superuser: superuser.to_owned(),
            superuser_group: settings.get(SUPERUSER_GROUP)?,
            published: Published::new(settings)?,
            permissions_enabled: settings.get(PERMISSIONS_ENABLED)?,
            block_size: settings.get(storage::BLOCK_SIZE)?.0,
            min_block_size: settings.get(MIN_BLOCK_SIZE)?.0.max(1),
            max_blocks_per_file: settings.get(MAX_BLOCKS_PER_FILE)?.get(),
            replication: settings.get(storage::REPLICATION)?.get(),
            max_replication: settings.get(MAX_REPLICATION)?.get(),
            listing_page: settings.get(LISTING_PAGE)?.get(),
            access_time_precision_ms: settings.get(ACCESS_TIME_PRECISION_MS)?,
            lease_soft_limit: settings.get(LEASE_SOFT_LIMIT)?,
            lease_hard_limit: settings.get(LEASE_HARD_LIMIT)?,
            dead_after: settings.get(storage::DEAD_AFTER)?,
            copies_per_node: settings.get(COPIES_PER_NODE)?.get(),
            copy_timeout: settings.get(COPY_TIMEOUT)?,
            trash_interval,
            trash_checkpoint_interval: if checkpoints.is_zero() {
                trash_interval
            } else {
                checkpoints.min(trash_interval)
            },
        })
    }
}

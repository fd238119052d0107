//! `minidfs getconf`: the value that a setting has for this user, whether or not the cluster is running.

use std::{ffi::OsString, process::ExitCode};

use minidfs_client::{Session, address::Address, home::Home, site::with_site_settings};
use minidfs_protocol::{
    Result, Settings,
    settings::{self, cluster},
};

use crate::{cluster::stored_settings, options, output::say, shell::USAGE_EXIT};

const USAGE: &str = "Usage: minidfs getconf -confKey <key> | -namenodes | -nnRpcAddresses";

pub fn main(args: Vec<OsString>, mut given: Settings) -> Result<ExitCode> {
    let words = options::as_text(options::take_generic(args, &mut given)?)?;
    let home = Home::find()?;
    let mut settings = stored_settings(&home)?;
    match crate::block_on(Session::in_home(&home, given.clone())) {
        Ok(session) => {
            settings = session.settings().clone();
            if let Ok(master) = session.caller() {
                settings.set(cluster::HTTP_ADDRESS, Address::of_url(master.url())?);
            }
        }
        Err(_) => settings.extend(&with_site_settings(&given)?),
    }
    let namenode = || Address::of_url(settings.text(cluster::DEFAULT_FS.entry.name).unwrap_or_default());
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-confKey" | "-confkey", key] => {
            let default = settings::lookup(key).map(|entry| entry.default).filter(|default| !default.is_empty());
            let Some(value) = settings.text(key).or(default) else {
                eprintln!("Configuration {key} is missing.");
                return Ok(USAGE_EXIT.into());
            };
            say!("{value}");
        }
        ["-namenodes"] => say!("{}", namenode()?.host),
        ["-nnRpcAddresses"] => say!("{}", namenode()?),
        ["--help" | "-help"] => say!("{USAGE}"),
        _ => {
            eprintln!("{USAGE}");
            return Ok(USAGE_EXIT.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

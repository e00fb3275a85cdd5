//! Keeps apart the machines that share a home.
//!
//! A state folder names processes, and one that cannot be seen is taken to have ended. So the
//! folder belongs to the first machine that used it, and each other one has its own inside it.

use std::path::PathBuf;

use super::folder::{Owner, Store};
use super::json::read_derived;
use crate::error::{Error, Kind, Result};
use crate::model::digest;
use crate::os::{Machine, file};

/// This machine's state folder, which need not exist yet.
pub fn open() -> Result<Store> {
    for_this_machine(&Store::at(Store::locate()?.root)?)
}

fn for_this_machine(store: &Store) -> Result<Store> {
    let here = Machine::this();
    let Some(Owner { machine: owner, .. }) = read_derived(&store.path("machine"))? else {
        let is_hidden = store.monitor().is_ok_and(|held| held.is_some_and(|by| by.pid.is_none()));
        return Ok(if is_hidden {
            out_of_sight_of(store, "another machine")
        } else {
            store.clone()
        });
    };
    if !here.sees_processes_of(&owner) {
        if let Some(own) = folder_apart(store, &owner, &here) {
            return for_this_machine(&Store::at(own)?);
        }
        if owner.is_host_of(&here) || store.has_monitor() {
            return Ok(out_of_sight_of(store, &owner.name));
        }
    }
    if owner != here {
        // After a reboot or a change of name. A sandbox cannot, and need not.
        store.claim_for_this_machine().ok();
    }
    Ok(store.clone())
}

/// The folders of the other machines that share this home.
pub fn neighbours(store: &Store) -> Vec<Store> {
    let is_within = |dir: &&std::path::Path| file::folder_of(dir).ends_with("machines");
    let within = Some(store.root()).filter(is_within).and_then(|own| own.parent()?.parent());
    let first = within.filter(|first| first.join("machine").exists()).unwrap_or(&store.root);
    let others = file::names(&first.join("machines")).unwrap_or_default().into_iter();
    let all = others.map(|name| first.join("machines").join(name)).chain([first.to_owned()]);
    all.filter(|root| *root != store.root).map(Store::unread).collect()
}

/// Stands for this folder in a file that the neighbours can read too.
pub fn label(store: &Store) -> String {
    store.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// This machine's own folder, if it is not the owner.
fn folder_apart(store: &Store, owner: &Machine, here: &Machine) -> Option<PathBuf> {
    let folder = |key: &str| store.path("machines").join(&digest(key)[..12]);
    let (by_name, ids) = (folder(&here.name), owner.id.as_ref().zip(here.id.as_ref()));
    match ids {
        Some((its, own)) if its != own => Some(folder(own)),
        _ if owner.name == here.name => None,
        // Clones share an id, and a laptop takes its name from the network.
        Some(_) if !owner.has_kernel_of(here) && !by_name.exists() && !store.has_monitor() => None,
        _ => Some(by_name),
    }
}

fn out_of_sight_of(store: &Store, owner: &str) -> Store {
    let why = format!(
        "{} is in use on {owner}, by processes that cannot be seen from this container or sandbox",
        store.root.display()
    );
    let error = Error::new(Kind::Denied, why).hint("for a fleet of its own, set BELFRY_HOME");
    Store { out_of_sight: Some(error), ..store.clone() }
}

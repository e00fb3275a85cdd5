//! Keeps the folders of the store from growing for ever.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::events::{self, key_of};
use super::folder::Store;
use super::{batch, journal, mailbox};
use crate::error::{Context, Result};
use crate::model::{AgentId, MessageId, Origin, Registry, Time, age};
use crate::os::{Lock, Stamp, file};
use crate::settings::Settings;
use crate::sources::status::Report;

/// No write takes this long.
const ABANDONED: Duration = Duration::from_secs(3600);
const LOG_LIMIT: u64 = 1 << 20;

/// Whether pruning is due where no monitor keeps the time, noting that it is done.
pub fn is_due_for_pruning(store: &Store, every: Duration, now: Time) -> bool {
    let path = store.path("pruned");
    let is_recent = |last: Stamp| last.modified <= now && age(last.modified, now) < every;
    !Stamp::of(&path).is_some_and(is_recent) && file::overwrite(&path, b"\n").is_ok()
}

/// Deletes what is older than `keep`.
pub fn all(
    store: &Store,
    registry: &Registry,
    settings: &Settings,
    lock: &Lock,
    now: Time,
) -> Result<()> {
    let before = now - settings.keep;
    journal::prune(store, before)?;
    rejected(store, before)?;
    backups(store, before)?;
    statuses(store, before.min(now - settings.forget), registry)?;
    sweep(store, now)?;
    let owners: HashSet<_> =
        registry.agents.iter().map(|record| record.id).chain([AgentId::ADMIN]).collect();
    for id in mailbox::all(store)?.into_iter().filter(|id| !owners.contains(id)) {
        if mailbox::entries(store, id)?.is_empty() {
            mailbox::prune_mailbox(store, id)?;
        }
    }
    // While a batch is kept, a copy that has been deleted would be taken for lost.
    if batch::retire(store, lock)? {
        mailbox::prune_mail(store, before, now)?;
    }
    Ok(())
}

fn rejected(store: &Store, before: Time) -> Result<()> {
    remove_where(&store.path("rejected"), |name, _| {
        let id = name.split(['-', '.']).next().and_then(|id| id.parse::<MessageId>().ok());
        id.is_some_and(|id| id.time() < before)
    })
}

/// The first backup of each file stays, as the user's own from before any `setup`.
fn backups(store: &Store, before: Time) -> Result<()> {
    let mut files = HashSet::new();
    remove_where(&store.path("backups"), |name, written| {
        name.splitn(3, '-').nth(2).is_some_and(|file| !files.insert(file.to_owned()))
            && written < before
    })
}

/// Removes the old reports of agents that nothing else names.
fn statuses(store: &Store, before: Time, registry: &Registry) -> Result<()> {
    let lasting = registry.agents.iter().filter(|record| record.origin != Origin::File);
    let kept: HashSet<_> = lasting.map(|record| Report::file_name_of(&record.name)).collect();
    remove_where(&store.status_dir(), |name, written| written < before && !kept.contains(name))
}

/// Removes the files that were never finished, and those that nobody has come for.
fn sweep(store: &Store, now: Time) -> Result<()> {
    let before = now - ABANDONED;
    let mut dirs = vec![store.root.clone(), store.incoming()];
    dirs.extend(
        ["servers", "changes", "batches", "status", "rejected"].map(|name| store.path(name)),
    );
    for mailbox in mailbox::all(store)? {
        dirs.extend(["", "queued"].map(|part| store.mailbox_path(mailbox, part)));
    }
    for dir in dirs {
        remove_where(&dir, |name, written| name.starts_with(file::TEMPORARY) && written < before)?;
    }
    remove_where(&store.doorbell(), |_, rung| rung < before)?;
    let heard: HashSet<_> = events::slots(store)?.iter().filter_map(|slot| key_of(slot)).collect();
    remove_where(&store.path("talks"), |name, written| {
        written < before && name.parse().is_ok_and(|key| !heard.contains(&key))
    })?;
    trim_log(store)
}

/// Emptied and not removed, since a running monitor has it open.
pub fn trim_log(store: &Store) -> Result<()> {
    let path = store.path("monitor.log");
    let is_long = Stamp::of(&path).is_some_and(|log| log.len > LOG_LIMIT);
    if is_long { fs::write(&path, "").doing("write", &path) } else { Ok(()) }
}

/// Goes through a folder in the order of its names. `unwanted` is given each file's time too.
fn remove_where(dir: &Path, mut unwanted: impl FnMut(&str, Time) -> bool) -> Result<()> {
    let mut names = file::raw_names(dir)?;
    names.sort_unstable();
    for name in names {
        let path = dir.join(&name);
        let Ok(meta) = path.symlink_metadata() else { continue };
        if unwanted(&name.to_string_lossy(), Stamp::from(&meta).modified) {
            let remove = if meta.is_dir() { fs::remove_dir_all } else { fs::remove_file };
            file::if_present(remove(&path)).doing("remove", &path)?;
        }
    }
    Ok(())
}

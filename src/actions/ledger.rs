//! Finds a team's ledgers, and signs what the caller enters in them. None of it needs tmux.

use std::path::{Path, PathBuf};

use super::caller::Caller;
use super::context::Context;
use super::declare;
use crate::error::{Context as _, Error, Result};
use crate::ledger::Url;
use crate::ledger::manifest::{self, UrlState};
use crate::model::{AgentName, PaneId};
use crate::os::{self, place};
use crate::settings::Settings;

/// The file that is given, else the nearest one of this relative path.
pub fn locate(given: Option<PathBuf>, relative: &Path) -> Result<PathBuf> {
    let here = || std::env::current_dir().doing("open", Path::new("the current folder"));
    given.map_or_else(|| Ok(place::nearest(&place::of(&here()?), relative)), Ok)
}

/// Whom an entry is by: the name given, else the caller.
pub fn author(context: &Context, given: Option<&str>) -> Result<AgentName> {
    match given {
        Some(pane) if pane.parse::<PaneId>().is_ok() => declare::subject(context, given),
        Some(name) => name.parse().map_err(Error::usage),
        None => Caller::identify(&context.store.registry()?)?.name("--agent"),
    }
}

/// A claim lasts until its agent would count as stalled.
pub fn claim(path: &Path, url: &Url, agent: &AgentName) -> Result<(bool, UrlState)> {
    manifest::claim(path, url, agent, Settings::load()?.stall, os::now)
}

//! Starts and stops the plugin and the monitor.

use std::path::PathBuf;

use super::context::Context;
use crate::error::Result;
use crate::os::place;
use crate::settings::Settings;
use crate::tmux::{Options, keys};
use crate::{launch, monitor};

/// Returns what to say of the keys that it could not take.
pub fn start(context: &Context) -> Result<Vec<String>> {
    Settings::load()?;
    let server = context.server()?;
    launch::start(&context.store, server.clone())?;
    Ok(keys::not_taken(&Options::read(&server)?).collect())
}

pub fn stop(context: &Context) -> Result<()> {
    let server = context.server();
    launch::stop(&context.store, server.as_ref().ok())?;
    // With no server at all there is nothing to undo; one that is there but mute still has the plugin.
    server
        .map(drop)
        .or_else(|error| if context.store.monitor()?.is_some() { Err(error) } else { Ok(()) })
}

/// Runs the monitor in this process. A `detached` one ends with the last tmux server.
pub fn watch(context: Context, projects: &[PathBuf], detached: bool) -> Result<()> {
    let project = |dir: &PathBuf| Ok(place::given(dir)?.project);
    let projects = projects.iter().map(project).collect::<Result<_>>()?;
    // A restart must not fail over settings, which then show as a warning.
    let server = if detached { None } else { Settings::load().map(|_| context.server().ok())? };
    monitor::run(context.store, monitor::Options { detached, projects, server })
}

//! `start`, `stop` and `watch`. They print nothing: tmux would show it over the user's pane.

use std::path::PathBuf;

use crate::actions::Context;
use crate::error::Result;
use crate::os::place;
use crate::settings::Settings;
use crate::{launch, monitor};

pub fn start(context: &Context) -> Result<()> {
    Settings::load()?;
    launch::start(&context.store, context.server()?)
}

pub fn stop(context: &Context) -> Result<()> {
    let server = context.server();
    launch::stop(&context.store, server.as_ref().ok())?;
    // With no server at all there is nothing to undo; one that is there but mute still has the plugin.
    server
        .map(drop)
        .or_else(|error| if context.store.monitor()?.is_some() { Err(error) } else { Ok(()) })
}

/// Run the monitor in the foreground
#[derive(clap::Args)]
pub struct Watch {
    /// Also read the status files of this folder
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    /// As `start` runs it: exit with the last tmux server
    #[arg(long, hide = true)]
    detached: bool,
}

impl Watch {
    pub fn run(self, context: Context) -> Result<()> {
        let projects = self
            .projects
            .iter()
            .map(|dir| Ok(place::given(dir)?.project))
            .collect::<Result<_>>()?;
        // A restart must not fail over settings, which then show as a warning.
        let server =
            if self.detached { None } else { Settings::load().map(|_| context.server().ok())? };
        monitor::run(context.store, monitor::Options { detached: self.detached, projects, server })
    }
}

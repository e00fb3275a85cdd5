//! `watch`.

use std::path::PathBuf;

use crate::actions::{self, Context};
use crate::error::Result;

/// Run the monitor in the foreground
#[derive(clap::Args)]
pub struct Args {
    /// Also read the status files of this folder
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    /// As `start` runs it: exit with the last tmux server
    #[arg(long, hide = true)]
    detached: bool,
}

impl Args {
    pub fn run(self, context: Context) -> Result<()> {
        actions::plugin::watch(context, &self.projects, self.detached)
    }
}

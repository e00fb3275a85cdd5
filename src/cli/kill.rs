//! `kill`.

use super::output;
use crate::actions::kill::Options;
use crate::actions::{self, Context};
use crate::error::Result;

/// End agents' processes, and close the panes that belfry made for them
#[derive(clap::Args)]
pub struct Args {
    /// Their names or pane ids
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Also one that is working or waiting
    #[arg(long)]
    force: bool,
    /// Remove its worktree, unless that has uncommitted work, and its branch if that is merged
    #[arg(long)]
    remove_worktree: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let (options, mut done) =
            (Options { force: self.force, remove_worktree: self.remove_worktree }, Vec::new());
        let result = actions::kill::kill(context, &self.names, options, |line| done.push(line));
        result.and(done.iter().try_for_each(output::line))
    }
}

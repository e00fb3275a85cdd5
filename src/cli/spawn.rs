//! `spawn`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;

use super::register::{Options, announce};
use super::{output, show};
use crate::actions::spawn::Spawn;
use crate::actions::worktree::Worktree;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::AgentName;

/// Start an agent in a new background window, with the calling agent as its orchestrator
#[derive(clap::Args)]
pub struct Args {
    /// The name of the agent and of its window; NAME@HOST starts it on another host
    #[arg(value_parser = AgentName::address)]
    name: AgentName,
    /// Start it in a git worktree of its own, on this branch or else on one named like the agent
    #[arg(long, value_name = "BRANCH", require_equals = true)]
    worktree: Option<Option<String>>,
    /// Where a new branch begins, if not at HEAD
    #[arg(long, value_name = "REF", requires = "worktree")]
    base: Option<String>,
    /// The tmux session, which is made if there is none of this name
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    #[command(flatten)]
    options: Options,
    /// Print the agent as JSON, as `show` does
    #[arg(long)]
    json: bool,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { name, worktree, base, session, options, json, command } = self;
        let details = options.details(&name)?;
        let worktree = worktree.map(|branch| Worktree { branch, base });
        let asked = Spawn { name, command, details, from: None, worktree, session };
        let record = actions::spawn::spawn(context, &asked, &output::note)?;
        if json {
            return show::print(context, &record.id.to_string(), true);
        }
        announce("spawned", &record.name, record.pane)?;
        let is_elsewhere =
            |folder: &PathBuf| std::env::current_dir().is_ok_and(|here| here != *folder);
        if let Some(folder) =
            record.folder.filter(|own| record.name.host().is_some() || is_elsewhere(own))
        {
            output::note(format!("its folder is {}", folder.display()));
        }
        Ok(())
    }
}

//! `list`.

use std::path::PathBuf;

use serde::Serialize;

use super::output;
use crate::actions::list::Listing;
use crate::actions::look::Look;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::Snapshot;
use crate::render::{Terminal, restore};

/// List the agents, most urgent first
#[derive(Default, clap::Args)]
pub struct Args {
    /// Also agents that have exited or have long been silent
    #[arg(long)]
    pub all: bool,
    /// Only the agents in this folder
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Only this agent's team
    #[arg(long, value_name = "NAME")]
    pub team: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let is_unfiltered = self.project.is_none() && self.team.is_none();
        if self.json
            && is_unfiltered
            && let Some(snapshot) = actions::look::published(context, self.all)?
        {
            let rows = Vec::from_iter(snapshot.agents.iter().map(|agent| &agent.row));
            return print_json(&snapshot, true, &rows);
        }
        let Listing { look: Look { snapshot, monitor }, project, hidden } =
            actions::list::list(context, self.project.as_deref(), self.team.as_deref(), self.all)?;
        let rows = snapshot.rows();
        if self.json {
            return print_json(&snapshot, monitor, &rows);
        }
        if let Some(dir) = project.filter(|_| rows.is_empty()) {
            output::line(format!("No agents in {}.", dir.display()))?;
        } else if rows.is_empty() {
            output::line(
                "No agents. Start one in a tmux pane, or name a pane with `belfry register NAME`.",
            )?;
        } else {
            output::table(&rows)?;
        }
        if rows.is_empty() && hidden > 0 {
            output::note(format!("--all shows {hidden} with only old news"));
        }
        output::warn(&snapshot.warnings);
        if let Some(offer) = restore::offer(snapshot.restorable) {
            output::note(format!("{offer}; `belfry restore` does it"));
        }
        if snapshot.unread > 0 {
            output::note(format!(
                "you have {} unread; `belfry inbox ADMIN` prints it",
                snapshot.unread
            ));
        }
        if !monitor && Terminal::of_stdout().columns.is_some() {
            output::note("the monitor is not running; `belfry start` in tmux starts it");
        }
        Ok(())
    }
}

fn print_json<A>(snapshot: &Snapshot<A>, monitor: bool, rows: &[&impl Serialize]) -> Result<()> {
    let mut fleet = output::Fleet::new(monitor, &snapshot.warnings, rows);
    fleet.unbound = &snapshot.unbound;
    fleet.restorable = Some(snapshot.restorable);
    output::json(&fleet)
}

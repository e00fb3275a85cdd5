//! `list`.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use super::output;
use crate::actions::look::Look;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::fleet::Access;
use crate::model::team::team;
use crate::model::{Agent, AgentId, Snapshot};
use crate::os::{self, place};
use crate::render;
use crate::render::table::Terminal;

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
            && let Some(snapshot) = actions::look::published(context)?
        {
            let shown = snapshot.agents.iter().filter(|agent| self.all || !agent.hidden);
            return print_json(&snapshot, true, &Vec::from_iter(shown.map(|agent| &agent.row)));
        }
        let project =
            self.project.as_deref().map(place::given).transpose()?.map(|place| place.project);
        let Look { snapshot, monitor } = match &project {
            Some(dir) => actions::look::at_project(context, dir)?,
            None => actions::look::at_fleet(context, Access::Record)?,
        };
        let team = self.team.as_deref().map(|name| members(context, name)).transpose()?;
        let (shown, hidden): (Vec<_>, Vec<_>) = (snapshot.agents.iter())
            .filter(|agent| {
                project
                    .as_ref()
                    .is_none_or(|dir| agent.place.as_ref().is_some_and(|p| p.is_in(dir)))
            })
            .filter(|agent| team.as_ref().is_none_or(|team| team.contains(&agent.row.id)))
            .partition(|agent: &&Agent| self.all || !agent.hidden);
        let rows: Vec<_> = shown.iter().map(|agent| &agent.row).collect();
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
            output::print(|out| {
                render::agents::write_table(out, &rows, Terminal::of_stdout(), os::now())
            })?;
        }
        if rows.is_empty() && !hidden.is_empty() {
            output::remark("note", format!("--all shows {} with only old news", hidden.len()));
        }
        output::warn(&snapshot.warnings);
        if snapshot.unread > 0 {
            output::remark(
                "note",
                format!("you have {} unread; `belfry inbox ADMIN` prints it", snapshot.unread),
            );
        }
        if !monitor && Terminal::of_stdout().columns.is_some() {
            output::remark("note", "the monitor is not running; `belfry start` in tmux starts it");
        }
        Ok(())
    }
}

fn print_json<A>(snapshot: &Snapshot<A>, monitor: bool, rows: &[&impl Serialize]) -> Result<()> {
    let mut fleet = output::Fleet::new(monitor, &snapshot.warnings, rows);
    fleet.unbound = &snapshot.unbound;
    output::json(&fleet)
}

pub fn members(context: &Context, name: &str) -> Result<HashSet<AgentId>> {
    let registry = context.store.registry()?;
    Ok(team(&registry, context.find(&registry, name)?).iter().map(|record| record.id).collect())
}

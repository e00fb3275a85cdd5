//! `wait`.

use std::time::Duration;

use super::{output, suggest};
use crate::actions::wait::{Awaited, Ending};
use crate::actions::{self, Context};
use crate::error::{Error, Kind, Result};
use crate::model::state::State::{Done, Idle};
use crate::model::time::parse_duration;
use crate::model::waiting::{Goal, Standing, Until};
use crate::model::{Agent, text};
use crate::render::table::Terminal;
use crate::settings::Settings;
use crate::{os, render};

/// Wait until agents are done, or in other given states
#[derive(clap::Args)]
pub struct Args {
    /// The agents; by default the caller's team
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The workers of this agent's team
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// States, or bell, silent or attention [default: done, and for an agent CLI also idle]
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = suggest::words(str::parse::<Until>, Until::words()))]
    until: Vec<Until>,
    /// One of the agents is enough
    #[arg(long)]
    any: bool,
    /// Count only states reached from now on
    #[arg(long)]
    fresh: bool,
    /// When one fails or needs a person, still wait for the others
    #[arg(long)]
    keep_going: bool,
    /// Give up after this long, with status 4
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { names, team, until, any, fresh, keep_going, timeout, json } = self;
        let goal = Goal {
            until,
            any,
            keep_going,
            after: fresh.then(os::now),
            grace: Settings::load()?.alerts.grace,
        };
        let note = |error: &Error| {
            let hint = text::aside(error.hint.as_ref().filter(|hint| hint.ends_with('?')));
            output::remark("note", format!("{error} yet; waiting for it{hint}"));
        };
        let ending = actions::wait::wait(
            context,
            &Awaited { names: &names, team: team.as_deref() },
            &goal,
            timeout,
            note,
        )?;
        let rows: Vec<_> = ending.agents.iter().map(|(agent, _)| &agent.row).collect();
        if json {
            output::json(&output::Fleet::new(
                ending.look.monitor,
                &ending.look.snapshot.warnings,
                &rows,
            ))?;
        } else if !rows.is_empty() {
            output::print(|out| {
                render::agents::write_table(out, &rows, Terminal::of_stdout(), os::now())
            })?;
        }
        verdict(&ending, goal.until.is_empty())
    }
}

fn verdict(ending: &Ending, by_default: bool) -> Result<()> {
    let those = ending.agents.iter().filter(|(_, standing)| *standing == ending.outcome);
    let cause = |(agent, _): &(Agent, _)| {
        let row = &agent.row;
        // These look like the states that were awaited, so the difference needs saying.
        let catch = match row.state {
            Idle | Done if !agent.settled && row.unread > 0 => {
                let why = agent.held.as_deref().unwrap_or("`belfry messages` says why");
                format!(" with unread mail ({why})")
            }
            Idle | Done if !agent.settled => ", but has not finished what it was given".into(),
            Idle if row.kind.is_none() && by_default => " (`--until idle` would count that)".into(),
            _ => String::new(),
        };
        format!("{} is {}{catch}", row.name, render::agents::state(row))
    };
    let mut causes: Vec<_> = those.map(cause).collect();
    let (kind, opening) = match ending.outcome {
        Standing::Reached => return Ok(()),
        Standing::Failed => (Kind::AgentFailed, "an agent will not get there"),
        Standing::NeedsPerson => (Kind::AgentWaiting, "an agent needs a person"),
        Standing::Pending => {
            causes.extend(ending.unseen.iter().map(|name| format!("{name} never appeared")));
            (Kind::TimedOut, "timed out")
        }
    };
    Err(Error::new(kind, format!("{opening}: {}", causes.join(", "))))
}

//! `wait`.

use std::time::Duration;

use super::{output, suggest};
use crate::actions::look::Look;
use crate::actions::wait::Awaited;
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::model::waiting::Until;
use crate::model::{parse_duration, text};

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
        let (names, team, until) = (&names[..], team.as_deref(), &until[..]);
        let awaited = Awaited { names, team, until, any, fresh, keep_going, timeout };
        let note = |error: &Error| {
            let hint = text::aside(error.hint.as_ref().filter(|hint| hint.ends_with('?')));
            output::note(format!("{error} yet; waiting for it{hint}"));
        };
        let ending = actions::wait::wait(context, &awaited, note)?;
        let Look { snapshot, monitor } = &ending.look;
        let rows: Vec<_> = ending.agents.iter().map(|(agent, _)| &agent.row).collect();
        let printed = if json {
            output::json(&output::Fleet::new(*monitor, &snapshot.warnings, &rows))
        } else if rows.is_empty() {
            Ok(())
        } else {
            output::table(&rows)
        };
        // A reader that stops early, as `head` does, must not hide the verdict.
        actions::wait::verdict(&ending, until.is_empty()).and(printed)
    }
}

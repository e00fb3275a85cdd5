//! `report`.

use std::path::PathBuf;

use super::{arguments, output, suggest};
use crate::actions::declare::Destination;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::State;
use crate::os;
use crate::sources::status::{self, Report};

/// Write an agent's status, and print where
#[derive(clap::Args)]
pub struct Args {
    /// A state such as working, waiting, idle, done or error, or a status-file word
    #[arg(value_parser = suggest::words(state, states()), hide_possible_values = true)]
    status: State,
    /// What it is doing, or what went wrong
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// The agent, if not the caller
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How far it has come, such as 3/8
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    progress: Option<String>,
    /// Its role in the team
    #[arg(long)]
    role: Option<String>,
    /// How many findings it has
    #[arg(long, value_name = "N")]
    findings: Option<u64>,
    /// Its quality score
    #[arg(long, value_name = "N", value_parser = score)]
    quality: Option<f64>,
    /// Write the agent's own file in this folder
    #[arg(long, conflicts_with = "file")]
    dir: Option<PathBuf>,
    /// Update the agent's entry in this many-agent file
    #[arg(long)]
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { status, message, agent, progress, role, findings, quality, dir, file } = self;
        let report = |name| Report {
            name,
            state: status,
            at: os::now(),
            message,
            progress,
            role,
            findings,
            quality,
        };
        let file = arguments::named_file(file)?;
        let destination = dir.map(Destination::Dir).or(file.map(Destination::File));
        output::line(
            actions::declare::report(context, agent.as_deref(), destination, report)?.display(),
        )
    }
}

fn state(word: &str) -> Result<State, String> {
    let state = status::parse_word(word).map(|(state, _)| state);
    state.ok_or_else(|| format!("expected one of: {}", states().collect::<Vec<_>>().join(", ")))
}

fn states() -> impl Iterator<Item = &'static str> {
    State::ALL.iter().filter(|state| state.status_word().is_some()).map(|state| state.as_str())
}

pub fn score(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|score: &f64| score.is_finite())
        .ok_or("expected a number such as 7.5".into())
}

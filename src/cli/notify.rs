//! `notify`.

use super::{input, output, suggest};
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::SignalKind;

/// Signal the orchestrator that a task is complete, blocked, has a question or has failed
#[derive(clap::Args)]
pub struct Args {
    /// One of completion, blocked, question, error
    #[arg(long = "type", value_name = "TYPE", required_unless_present = "completion")]
    #[arg(hide_possible_values = true)]
    #[arg(value_parser = suggest::words(str::parse::<SignalKind>, SignalKind::ALL.iter().map(|k| k.as_str())))]
    kind: Option<SignalKind>,
    /// Short for `--type completion`
    #[arg(long, conflicts_with = "kind")]
    completion: bool,
    /// What the orchestrator should know, or - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    /// The agent, if not the caller
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The beads issue that it worked on
    #[arg(long, value_name = "ID")]
    beads_id: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let summary =
            self.summary.map(input::text).transpose()?.filter(|text| !text.trim().is_empty());
        let kind = self.kind.unwrap_or(SignalKind::Completion);
        let agent = self.agent.as_deref();
        let name = actions::declare::notify(context, agent, kind, summary, self.beads_id)?;
        output::line(format!("signalled {kind} for {name}"))
    }
}

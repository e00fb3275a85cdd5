//! `show`, `read` and `whoami`.

use serde_json::json;

use super::output;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::Version;
use crate::os;
use crate::render::{EvidenceRow, agents};

/// Show one agent, with the evidence for its state
#[derive(clap::Args)]
pub struct Args {
    /// An agent's name or pane id
    name: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        print(context, &self.name, self.json)
    }
}

pub fn print(context: &Context, name: &str, json: bool) -> Result<()> {
    let found = actions::read::examine(context, name)?;
    let (row, evidence) =
        (&found.agent.row, EvidenceRow::all(&found.agent.row, &found.history.evidence));
    if json {
        let (monitor, warnings) = (output::monitor_word(found.monitor), found.warnings);
        return output::json(&json!({
            "version": Version, "monitor": monitor, "warnings": warnings, "agent": row, "evidence": evidence,
        }));
    }
    output::warn(&found.warnings);
    output::print(|out| agents::write_one(out, row, &evidence, os::now()))
}

/// Print an agent's whole last reply
#[derive(clap::Args)]
pub struct Read {
    /// An agent's name or pane id
    name: String,
    /// Print its pane's text instead
    #[arg(long)]
    screen: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "screen")]
    json: bool,
}

impl Read {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.screen {
            return output::line(actions::read::pane_text(context, &self.name)?.trim_end());
        }
        let last = actions::read::last_reply(context, &self.name)?;
        if last.is_old {
            output::note(format!("{} has had a prompt since this reply", last.name));
        }
        if self.json { output::json(&last) } else { output::line(last.reply.trim_end()) }
    }
}

pub fn whoami(context: &Context) -> Result<()> {
    output::line(actions::look::own_name(context)?)
}

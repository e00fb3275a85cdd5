//! `type`, `approve` and `deny`.

use super::{input, output};
use crate::actions::typing::Answer;
use crate::actions::{self, Context};
use crate::error::Result;

/// Type text at an agent's empty prompt, and submit it
#[derive(clap::Args)]
pub struct Type {
    /// An agent's name or pane id
    name: String,
    /// The text, or - for standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Also into a draft, a working agent (not submitted) or a program without screen rules
    #[arg(long)]
    force: bool,
}

/// Approve the request that an agent shows
#[derive(clap::Args)]
pub struct Approve {
    #[command(flatten)]
    request: Request,
    /// And do not ask again, where the dialog offers that
    #[arg(long)]
    always: bool,
}

/// Deny the request that an agent shows
#[derive(clap::Args)]
pub struct Request {
    /// An agent's name or pane id
    name: String,
    /// Only if this request, from `list --json`, is still the open one
    #[arg(long, value_name = "ID")]
    request: Option<String>,
}

impl Type {
    pub fn run(self, context: &Context) -> Result<()> {
        actions::typing::type_text(
            context,
            &self.name,
            input::text(self.text)?.trim_end_matches('\n'),
            self.force,
        )?;
        output::line(format!("typed to {}", self.name))
    }
}

impl Approve {
    pub fn run(self, context: &Context) -> Result<()> {
        self.request.answer(context, if self.always { Answer::Always } else { Answer::Approve })
    }
}

impl Request {
    pub fn answer(self, context: &Context, answer: Answer) -> Result<()> {
        actions::answer::answer(context, &self.name, answer, self.request.as_deref())?;
        output::line(format!(
            "{} {}",
            if answer == Answer::Deny { "denied" } else { "approved" },
            self.name
        ))
    }
}

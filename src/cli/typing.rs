//! The commands that type, but for `send` with `--keys`.

use std::time::Duration;

use super::{arguments, input, output};
use crate::actions::question::Answers;
use crate::actions::typing::Answer;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::parse_duration;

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
    /// Wait for an empty prompt
    #[arg(long, conflicts_with = "force")]
    wait: bool,
    /// Give up waiting after this long, with status 4
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "wait")]
    timeout: Option<Duration>,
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
pub struct Deny {
    #[command(flatten)]
    request: Request,
    /// And tell it why; - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

/// Answer the question or the plan that an agent shows
#[derive(clap::Args)]
pub struct Choose {
    #[command(flatten)]
    request: Request,
    /// For each question, an option's number or label; several with commas
    #[arg(value_name = "CHOICE", required_unless_present = "text")]
    choices: Vec<String>,
    /// The free answer, or - for standard input
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
}

/// Press an agent's own key to end its turn, if it is proved to be working
#[derive(clap::Args)]
pub struct Interrupt {
    /// An agent's name or pane id
    name: String,
}

#[derive(clap::Args)]
struct Request {
    /// An agent's name or pane id
    name: String,
    /// Only if this request, from `list --json`, is still the open one
    #[arg(long, value_name = "ID")]
    request: Option<String>,
}

impl Type {
    pub fn run(self, context: &Context) -> Result<()> {
        arguments::check_is_no_option(&self.text)?;
        actions::typing::type_text(
            context,
            &self.name,
            input::text(self.text)?.trim_end_matches('\n'),
            self.force,
            self.wait.then(|| self.timeout.unwrap_or(Duration::MAX)),
        )?;
        output::line(format!("typed to {}", self.name))
    }
}

impl Approve {
    pub fn run(self, context: &Context) -> Result<()> {
        self.request.answer(context, if self.always { Answer::Always } else { Answer::Approve })
    }
}

impl Deny {
    pub fn run(self, context: &Context) -> Result<()> {
        let Some(reason) = self.reason.map(input::text).transpose()? else {
            return self.request.answer(context, Answer::Deny);
        };
        let Request { name, request } = self.request;
        let by_mail =
            actions::approval::deny_with_reason(context, &name, request.as_deref(), reason.trim())?;
        output::line(format!(
            "denied {name}, and {}",
            if by_mail { "mailed it the reason" } else { "told it why" }
        ))
    }
}

impl Choose {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Request { name, request }, text) =
            (self.request, self.text.map(input::text).transpose()?);
        let answers = Answers {
            choices: &self.choices,
            text: text.as_deref(),
            request: request.as_deref(),
            is_one_page: false,
        };
        actions::question::answer(context, &name, &answers)?;
        output::line(format!("answered {name}"))
    }
}

impl Interrupt {
    pub fn run(self, context: &Context) -> Result<()> {
        actions::interrupt::interrupt(context, &self.name)?;
        output::line(format!("interrupted {}", self.name))
    }
}

impl Request {
    fn answer(self, context: &Context, answer: Answer) -> Result<()> {
        actions::approval::answer(context, &self.name, answer, self.request.as_deref())?;
        output::line(format!(
            "{} {}",
            if answer == Answer::Deny { "denied" } else { "approved" },
            self.name
        ))
    }
}

//! `dashboard`.

use crate::actions::{self, Context};
use crate::dashboard::{self, Start};
use crate::error::Result;

/// Show the agents and their mail full-screen; `?` lists the keys
#[derive(clap::Args)]
pub struct Args {
    /// Start with the mail
    #[arg(long)]
    mail: bool,
    /// Start with this agent selected
    #[arg(long, value_name = "NAME")]
    select: Option<String>,
    /// The tmux client that a jump moves, after which the dashboard closes
    #[arg(long, value_name = "TTY")]
    client: Option<String>,
    /// As an alert opens it: ignore keys until the typing has stopped
    #[arg(long, hide = true)]
    unasked: bool,
}

impl Args {
    pub fn run(self, context: Context) -> Result<()> {
        let Self { mail, select, client, unasked } = self;
        let find = |name: String| actions::look::find(&context, &name).map(|record| record.id);
        let select = select.map(find).transpose()?;
        dashboard::run(context, Start { mail, select, client, unasked })
    }
}

//! `restore` and `restart`.

use serde_json::json;

use super::output;
use crate::actions::restore::Restored;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::{Version, text};

/// Reopen the conversations that went down with their tmux server or the machine
#[derive(clap::Args)]
pub struct Restore {
    /// Only these agents
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only say what would be reopened, and how
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Reopen the conversation of an idle or crashed agent in its own pane, as after an upgrade
#[derive(clap::Args)]
pub struct Restart {
    /// An agent's name or pane id
    name: String,
}

impl Restore {
    pub fn run(self, context: &Context) -> Result<()> {
        let all = actions::restore::restore(context, &self.names, self.dry_run)?;
        if self.json {
            output::json(&json!({"version": Version, "dry_run": self.dry_run, "agents": all}))?;
        } else if all.is_empty() {
            output::line("Nothing to restore.")?;
        } else {
            all.iter().try_for_each(print)?;
        }
        match all.iter().filter(|agent| agent.error.is_some()).count() {
            0 => Ok(()),
            count => Err(failed!("{count} of {} cannot be restored", all.len())
                .hint("mend the cause and try again, or give up with `belfry dismiss NAME`")),
        }
    }
}

fn print(agent: &Restored) -> Result<()> {
    let Restored { name, command, folder, .. } = agent;
    let line = match (&agent.error, agent.pane) {
        (Some(cause), _) => format!("cannot restore {name}: {cause}"),
        (None, Some(pane)) if agent.restored => format!("restored {name} in {pane}"),
        (None, Some(pane)) => format!("{name} is running in {pane}"),
        (None, None) => {
            let words = command.iter().flatten().map(String::as_str);
            let (command, folder) =
                (shlex::try_join(words).unwrap_or_default(), folder.clone().unwrap_or_default());
            format!("would restore {name} in {}: {command}", folder.display())
        }
    };
    output::line(line + &text::aside(agent.note.as_ref()))
}

impl Restart {
    pub fn run(self, context: &Context) -> Result<()> {
        let (name, done) = actions::restart::restart(context, &self.name)?;
        output::line(format!("restarted {name} in {}{}", done.pane, text::aside(done.note)))
    }
}

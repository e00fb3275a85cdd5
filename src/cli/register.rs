//! `register`, `unregister` and `dismiss`.

use std::path::PathBuf;

use super::output;
use crate::actions::register::{Details, Unregistered};
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::{AgentName, PaneId, Place};
use crate::os::place;
use crate::settings;

/// Name a pane's agent, or outside tmux an agent without a pane
#[derive(clap::Args)]
pub struct Register {
    /// Letters, digits, '_', '.' and '-'
    name: AgentName,
    /// The pane, if not the calling one
    #[arg(long, value_name = "ID")]
    pane: Option<PaneId>,
    #[command(flatten)]
    options: Options,
}

/// Forget an agent; the senders of its unread mail are told
#[derive(clap::Args)]
pub struct Unregister {
    /// An agent's name or pane id
    name: String,
}

/// Take agents that have ended out of the lists and the segment
#[derive(clap::Args)]
pub struct Dismiss {
    /// Their names
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
}

#[derive(clap::Args)]
pub struct Options {
    /// Any word; `orchestrator` makes it a target for @ORCHESTRATOR
    #[arg(long)]
    role: Option<String>,
    /// The agent that it reports to
    #[arg(long, value_name = "NAME")]
    orchestrator: Option<String>,
    /// Its project, if not its pane's folder
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Send it RESTORE at each start, and DISTILL when it has been idle
    #[arg(long)]
    lifecycle: bool,
    /// Let it use the commands that type into other panes
    #[arg(long)]
    may_type: bool,
}

impl Options {
    pub fn details(self, of: &AgentName) -> Result<Details> {
        let Self { role, orchestrator, project, lifecycle, may_type } = self;
        let project = match of.host() {
            None => project.as_deref().map(place::given).transpose()?,
            // The shell has made `~` this machine's home, and that one's was meant.
            Some(_) => project.map(|dir| {
                let folder = dir.strip_prefix(settings::home()).unwrap_or(&dir).to_owned();
                Place { project: folder.clone(), folder, main: None }
            }),
        };
        Ok(Details { role, orchestrator, project, lifecycle, may_type })
    }
}

impl Register {
    pub fn run(self, context: &Context) -> Result<()> {
        let record = actions::register::register(
            context,
            &self.name,
            self.pane,
            &self.options.details(&self.name)?,
        )?;
        announce("registered", &record.name, record.pane.map(|pane| pane.id))
    }
}

impl Unregister {
    pub fn run(self, context: &Context) -> Result<()> {
        let Unregistered { name, still_in } = actions::register::unregister(context, &self.name)?;
        output::line(format!("unregistered {name}"))?;
        if let Some(file) = still_in {
            output::note(format!("{name} stays listed while {file} names it"));
        }
        Ok(())
    }
}

impl Dismiss {
    pub fn run(self, context: &Context) -> Result<()> {
        let names = actions::marks::dismiss(context, &self.names)?;
        names.iter().try_for_each(|name| output::line(format!("dismissed {name}")))
    }
}

pub fn announce(verb: &str, name: &AgentName, pane: Option<PaneId>) -> Result<()> {
    let pane = pane.map_or("without a pane".into(), |pane| format!("in {pane}"));
    output::line(format!("{verb} {name} {pane}"))
}

//! `host` and `hosts`.

use std::io::BufRead;

use clap::Subcommand;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::output;
use crate::actions::Context;
use crate::actions::hosts::{act, links, serve, view};
use crate::error::Result;
use crate::model::{AgentId, HostName, HostRow, LinkState, Version};
use crate::render::{self, Terminal};
use crate::settings::{Host, Way};

/// Add or remove another machine or a container, whose agents are then NAME@HOST
#[derive(Subcommand)]
pub enum Action {
    /// Try the link to a host, and write it into the settings
    Add {
        /// What its agents' names end in
        name: HostName,
        /// Anything that ssh takes, such as me@gpu.example.org; by default the name
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        destination: Option<String>,
        /// Where belfry is over there, if it is in no usual place
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        path: Option<String>,
        /// In place of ssh, what runs a command there, such as: docker exec -i dev
        #[arg(last = true, conflicts_with = "destination")]
        command: Vec<String>,
    },
    /// Take a host out of the settings; mail that is queued for it goes back
    Remove {
        /// Its name
        name: HostName,
    },
    /// The far end of a link
    #[command(hide = true)]
    Serve,
    /// Carry out one of its requests
    #[command(hide = true)]
    Act,
    /// What runs in the window that `jump` opens
    #[command(hide = true)]
    View { agent: AgentId },
    /// The far end of that window
    #[command(hide = true)]
    Attach {
        name: String,
        #[arg(long)]
        piped: bool,
    },
}

/// List the other hosts, with the state of each link
#[derive(clap::Args)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Action {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Add { name, destination, path, command } => {
                let way = match command.is_empty() {
                    true => Way::Ssh(destination.unwrap_or_else(|| name.to_string())),
                    false => Way::Command(command),
                };
                let HostRow { state, agents, error, .. } =
                    links::add(context, &name, Host { way, path })?;
                if state == LinkState::Connected {
                    return output::line(format!(
                        "added {name}, with {agents} agent{}",
                        if agents == 1 { "" } else { "s" }
                    ));
                }
                output::note(format!(
                    "the link works, but is not up yet: {}",
                    error.as_deref().unwrap_or("it is connecting")
                ));
                output::line(format!("added {name}"))
            }
            Self::Remove { name } => {
                if let Some(own) = links::remove(context, &name)? {
                    output::note(format!(
                        "{name} was out of reach, and lists this host until `belfry host remove {own}` is run there"
                    ));
                }
                output::line(format!("removed {name}"))
            }
            Self::Serve => serve::serve(context),
            Self::Act => {
                output::json(&act::act(context, &std::io::read_to_string(std::io::stdin())?))
            }
            Self::View { agent } => view::view(context, agent).inspect_err(|error| {
                // The window would close with the cause in it.
                output::report(error);
                output::note("Enter closes this window");
                std::io::stdin().lock().read_line(&mut String::new()).ok();
            }),
            Self::Attach { name, piped } => view::attach(context, &name, piped),
        }
    }
}

impl List {
    pub fn run(self, context: &Context) -> Result<()> {
        let hosts = links::list(context)?;
        if self.json {
            output::json(&json!({"version": Version, "hosts": hosts}))
        } else if hosts.is_empty() {
            output::line("No other hosts. `belfry host add NAME` adds one.")
        } else {
            output::print(|out| render::hosts::write_table(out, &hosts, Terminal::of_stdout()))
        }
    }
}

//! Has an action carried out on the host where its agent is.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::actions::caller::{self, Caller};
use crate::actions::{Context, look};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::hosts::requests;
use crate::model::{
    AgentId, AgentName, HostName, Link, LinkState, Mark, Record, Registry, Typing, text,
};
use crate::store::{Depth, doorbell, hosts};

/// Agents are named by the ids that they have on the far host.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Show(AgentId),
    Reply(AgentId),
    Text(AgentId),
    Screen(AgentId),
    Diff {
        agent: AgentId,
        as_stat: bool,
    },
    /// With `waits`, a prompt that is not ready yet is the answer, and no error.
    Type {
        agent: AgentId,
        text: String,
        force: bool,
        waits: bool,
    },
    Approval {
        agent: AgentId,
        answer: Typing,
        request: Option<String>,
    },
    Deny {
        agent: AgentId,
        request: Option<String>,
        reason: String,
    },
    Answer {
        agent: AgentId,
        choices: Vec<String>,
        text: Option<String>,
        request: Option<String>,
        is_one_page: bool,
    },
    Interrupt(AgentId),
    /// The near host has a window for it, perhaps with another pane active. False if none shows it.
    Select(AgentId),
    Kill {
        agents: Vec<AgentId>,
        force: bool,
        remove_worktree: bool,
    },
    Restart(AgentId),
    Mark(AgentId, Mark),
    Dismiss(AgentId),
    Spawn(Box<Spawn>),
    Release(Option<String>),
    /// The near host, of this name, is taking the far one out of its settings.
    Forget(HostName),
}

#[derive(Serialize, Deserialize)]
pub struct Spawn {
    pub name: AgentName,
    pub command: Vec<String>,
    pub role: Option<String>,
    pub orchestrator: Option<String>,
    /// A relative one starts at the home there.
    pub project: Option<PathBuf>,
    pub lifecycle: bool,
    pub may_type: bool,
    /// Its branch and its base.
    pub worktree: Option<(Option<String>, Option<String>)>,
    pub session: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Asked<R> {
    /// The agent that asks, as the far host knows it. `None` for the person.
    pub by: Option<AgentName>,
    pub request: R,
}

/// An error as it crosses the link.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    status: u8,
    message: String,
    hint: Option<String>,
}

/// A host that this one dials.
pub struct FarHost {
    pub link: Link,
    pub registry: Registry,
}

/// An agent there.
pub struct Far {
    pub host: FarHost,
    pub record: Record,
    /// Its id there.
    pub id: AgentId,
}

impl From<Error> for Failure {
    fn from(Error { kind, message, hint }: Error) -> Self {
        Self { status: kind.exit_status(), message, hint }
    }
}

impl Failure {
    fn on(self, host: &HostName) -> Error {
        let kinds = [Kind::Usage, Kind::Refused, Kind::TimedOut];
        let kind = kinds
            .into_iter()
            .find(|kind| kind.exit_status() == self.status)
            .unwrap_or(Kind::Failed);
        let message = format!("on {host}: {}", text::prefix(&self.message, 4096));
        // It names agents as that host does, and this one may have others of those names.
        Error {
            kind,
            message,
            hint: self.hint.map(|hint| format!("on {host}, {}", text::summary(&hint))),
        }
    }
}

impl Far {
    /// `None` for an agent of this host, and for a name that means nobody.
    pub fn find(context: &Context, name: &str) -> Result<Option<Self>> {
        if context.store.hosts()?.is_empty() {
            return Ok(None);
        }
        let registry = look::registry(context, Access::Record)?;
        let Ok(record @ Record { abroad: Some(abroad), .. }) = context.find(&registry, name) else {
            return Ok(None);
        };
        let (record, id, link) = (record.clone(), abroad.id, Link::clone(&abroad.link));
        if id == AgentId::ADMIN {
            return Err(failed!("{} is a person, and only gets mail", record.name));
        }
        Ok(Some(Self { host: FarHost::of(link, registry)?, record, id }))
    }

    /// The same for an action that types, which not every caller may ask for.
    pub fn to_type_to(context: &Context, name: &str) -> Result<Option<Self>> {
        let far = Self::find(context, name)?;
        far.iter().try_for_each(|far| caller::check_may_type(&far.host.registry))?;
        Ok(far)
    }

    pub fn ask<T: DeserializeOwned>(&self, context: &Context, request: Request) -> Result<T> {
        self.host.ask(context, request)
    }
}

impl FarHost {
    fn of(link: Link, registry: Registry) -> Result<Self> {
        if link.dials_us {
            return Err(refused!(
                "{} has dialled this host, which may ask nothing of it",
                link.host
            )
            .hint("send mail instead"));
        }
        Ok(Self { link, registry })
    }

    pub fn named(context: &Context, name: &HostName) -> Result<Self> {
        match hosts::read::<crate::model::host::Names>(&context.store, name)? {
            Some(names) => Self::of(names.link, look::registry(context, Access::Record)?),
            None => {
                Err(check_is_up(context, name).err().unwrap_or_else(|| requests::down(name, None)))
            }
        }
    }

    /// What it has changed is in the snapshot by the time this returns.
    pub fn ask<T: DeserializeOwned>(&self, context: &Context, request: Request) -> Result<T> {
        let host = &self.link.host;
        if let Err(error) = context.store.check_in_sight() {
            return Err(crate::actions::sandbox::blamed(error));
        }
        if !context.has_monitor()? {
            return Err(requests::down(host, Some("no monitor is running")));
        }
        let only_looks = matches!(
            request,
            Request::Screen(_) | Request::Text(_) | Request::Reply(_) | Request::Diff { .. }
        );
        let asked = Asked { by: self.caller()?, request };
        let answer = requests::ask(&context.store, host, &serde_json::to_string(&asked)?).map_err(
            |error| {
                let is_lost = only_looks && error.kind == Kind::TimedOut;
                let error = if is_lost { requests::down(host, None) } else { error };
                let cause = (error.kind == Kind::Failed)
                    .then(|| check_is_up(context, host).err())
                    .flatten();
                cause.unwrap_or_else(|| crate::actions::sandbox::blamed(error))
            },
        )?;
        if !only_looks {
            doorbell::await_monitor(&context.store, Depth::Files);
        }
        match serde_json::from_slice::<Result<T, Failure>>(&answer) {
            Ok(answer) => answer.map_err(|failure| failure.on(host)),
            Err(cause) => Err(failed!(
                "{host} gave an answer that makes no sense: {}",
                text::summary(&cause.to_string())
            )),
        }
    }

    fn caller(&self) -> Result<Option<AgentName>> {
        let caller = match caller::agent_cli(&self.registry).ok().flatten() {
            Some(agent) => Caller::Agent(agent),
            None => Caller::identify(&self.registry)?,
        };
        Ok(match caller {
            Caller::Person => None,
            // The person is at the shell that an agent has left.
            Caller::Agent(own) if own.ended().is_some() && !caller::has_agent_variables() => None,
            other => {
                Some(other.name("").unwrap_or_else(|_| AgentName::agent()).on(&self.link.own_name))
            }
        })
    }

    /// What the far host calls an agent that this one knows.
    pub fn name_there(&self, record: &Record) -> String {
        match &record.abroad {
            Some(abroad) if abroad.link.host == self.link.host => abroad.id.to_string(),
            Some(_) => record.name.to_string(),
            None => record.name.on(&self.link.own_name).to_string(),
        }
    }
}

/// Fails with the cause that the monitor knows.
pub fn check_is_up(context: &Context, name: &HostName) -> Result<()> {
    let hosts = look::at_own_fleet(context, Access::Record)?.snapshot.hosts;
    match hosts.into_iter().find(|host| host.name == *name) {
        Some(host) if host.state == LinkState::Connected => Ok(()),
        Some(host) => Err(requests::down(
            name,
            Some(host.error.as_deref().unwrap_or("it is still connecting")),
        )),
        None => Err(failed!("no host is named {name}")
            .hint("`belfry hosts` lists them, and `belfry host add` adds one")),
    }
}

/// Any bytes as text that JSON can carry, a character for each.
pub fn as_text(bytes: &[u8]) -> String {
    encoding_rs::mem::decode_latin1(bytes).into_owned()
}

pub fn as_bytes(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

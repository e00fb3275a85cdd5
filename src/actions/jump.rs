//! Takes the person to an agent's pane.

use std::fmt;

use super::context::Context;
use super::hosts::request::{self, Far, Request};
use super::{look, read};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::launch;
use crate::model::{Agent, AgentId, AgentName, LastJump, PaneId, Server, Snapshot, jump};
use crate::os;
use crate::store::derived;
use crate::tmux::jump::Layout;
use crate::tmux::open::{self, Program, Spot};
use crate::tmux::view::{self, View};
use crate::tmux::{Client, Options, Script, TmuxEnv, notify};

pub enum Jump {
    Moved,
    /// No other agent needs attention.
    Stayed(AgentName),
    /// The pane is on another server, or there is no client to move.
    Attach {
        name: AgentName,
        command: String,
    },
    /// Whoever needs attention has no pane.
    Nowhere(Option<AgentName>),
}

impl fmt::Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Moved => Ok(()),
            Self::Stayed(name) => write!(f, "Only {name} needs attention, and this is its pane."),
            Self::Attach { name, command } => write!(f, "To reach {name}, run: {command}"),
            Self::Nowhere(Some(name)) => write!(f, "{name} needs attention, but has no pane."),
            Self::Nowhere(None) => write!(f, "No agent needs attention."),
        }
    }
}

/// The client that asked, on its server.
struct Asker {
    server: Server,
    layout: Layout,
    client: Client,
}

impl Asker {
    /// The agent's pane if it is on this server, or the one here that shows a far agent's.
    fn pane_of(&self, agent: &Agent) -> Option<PaneId> {
        match agent.row.host {
            Some(_) => Some(view::find(&self.server, agent.row.id).ok()??.pane),
            None => agent.row.pane.filter(|_| agent.server == Some(self.server.process)),
        }
    }
}

/// Moves a client (by default the caller's) to an agent, or to the next that needs attention.
pub fn jump(context: &Context, name: Option<&str>, client: Option<&str>) -> Result<Jump> {
    let asker = asker(context, client)?;
    let snapshot = look::at_fleet(context, Access::Record)?.snapshot;
    let Some(name) = name else { return go_round(context, &snapshot, asker.as_ref()) };
    let registry = context.store.registry()?;
    let record = context.find(&registry, name)?;
    let agent = snapshot.get(record.id).ok_or_else(|| paneless(&record.name))?;
    go(context, agent, asker.as_ref())
}

/// Shows text in a client's status line, for a command that a key ran.
pub fn tell(context: &Context, client: &str, text: &str) -> Result<()> {
    let server = context.server()?;
    notify::toast(&server, Options::read(&server)?.version, &[(client, text)])
}

fn asker(context: &Context, client: Option<&str>) -> Result<Option<Asker>> {
    let here = TmuxEnv::read();
    let server = match context.server() {
        Err(_) if here.is_none() && client.is_none() => return Ok(None),
        other => other?,
    };
    let layout = Layout::read(&server)?;
    let client = match client {
        Some(name) => Some(layout.client(name)?),
        None => layout.caller(here.and_then(|here| here.pane)),
    };
    Ok(client.cloned().map(|client| Asker { server, layout, client }))
}

fn go_round(context: &Context, snapshot: &Snapshot, asker: Option<&Asker>) -> Result<Jump> {
    let now = os::now();
    // If the file cannot be read, the round starts again.
    let last = derived::read::<LastJump>(&context.store).unwrap_or_default().filter(|stop| {
        asker.is_some_and(|Asker { client, .. }| stop.holds_for(&client.name, client.pane, now))
    });
    // Each far agent costs a question to tmux, which only a client that is at a view needs.
    let is_here = |agent: &Agent| {
        asker.is_some_and(|a| {
            (agent.row.host.is_none() || a.layout.is_view(a.client.pane))
                && a.pane_of(agent) == Some(a.client.pane)
        })
    };
    let Some(agent) = jump::next(snapshot, last.as_ref(), is_here) else {
        let needy = snapshot.shown().find(|agent| agent.row.attention.is_some());
        return Ok(Jump::Nowhere(needy.map(|agent| agent.row.name.clone())));
    };
    if is_here(agent) {
        return Ok(Jump::Stayed(agent.row.name.clone()));
    }
    let jump = go(context, agent, asker)?;
    let stop = asker.and_then(|asker| {
        let pane = asker.pane_of(agent).unwrap_or(asker.client.pane);
        LastJump::new(&asker.client.name, pane, agent, now)
    });
    stop.map_or(Ok(()), |stop| derived::save(&context.store, &stop)).map(|()| jump)
}

fn go(context: &Context, agent: &Agent, asker: Option<&Asker>) -> Result<Jump> {
    let name = agent.row.name.clone();
    let far = Far::find(context, &agent.row.id.to_string())?;
    let pane = agent.row.pane.ok_or_else(|| paneless(&name))?;
    if let Some(far) = far {
        return go_far(context, agent, &far, asker);
    }
    if let Some(asker) = asker.filter(|asker| asker.pane_of(agent).is_some()) {
        return asker.layout.switch(&asker.server, &asker.client, pane).map(|()| Jump::Moved);
    }
    // The socket must still lead to that server.
    let server = server_of(context, agent.row.id)?;
    Script::new().run(&server)?;
    Ok(attach(name, &server, pane))
}

/// Opens a window that is attached to the far pane, unless there is one. One that no longer shows
/// that pane is attached again.
fn go_far(context: &Context, agent: &Agent, far: &Far, asker: Option<&Asker>) -> Result<Jump> {
    let (id, name) = (agent.row.id, agent.row.name.clone());
    let server = asker.map_or_else(|| context.server(), |asker| Ok(asker.server.clone()))?;
    let found = view::find(&server, id)?;
    let pane = match found {
        Some(View { pane, is_connected: true }) if far.ask(context, Request::Select(far.id))? => {
            pane
        }
        _ => {
            request::check_is_up(context, &far.host.link.host)?;
            let mut command = launch::invocation(&context.store)?;
            command.extend(["host", "view", &id.to_string()].map(String::from));
            let program = Program { folder: "/".as_ref(), environment: &[], command: &command };
            let spot = Spot::Session(asker.map(|asker| asker.client.session));
            let pane = match found {
                Some(view) => view.pane,
                None => open::pane(&server, spot, Some(name.as_str()))?.id,
            };
            view::connect(&server, pane, id, &program).map(|()| pane)?
        }
    };
    match asker {
        Some(asker) => {
            Layout::read(&server)?.switch(&server, &asker.client, pane).map(|()| Jump::Moved)
        }
        None => Ok(attach(name, &server, pane)),
    }
}

fn attach(name: AgentName, server: &Server, pane: PaneId) -> Jump {
    let socket = server.socket.to_string_lossy();
    let socket = shlex::try_quote(&socket).unwrap_or_default();
    Jump::Attach { name, command: format!("tmux -S {socket} attach -t {pane}") }
}

/// The server that an agent's pane is on.
pub fn server_of(context: &Context, agent: AgentId) -> Result<Server> {
    let registry = context.store.registry()?;
    Ok(read::locate(context, registry.find(&agent.to_string(), None)?)?.0)
}

pub(super) fn paneless(name: &AgentName) -> Error {
    failed!("{name} has no pane").hint(format!("`belfry show {name}` tells what is known of it"))
}

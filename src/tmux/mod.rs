//! The only code that runs tmux.

mod bindings;
pub mod escape;
mod hooks;
pub mod inspect;
pub mod jump;
mod key_name;
pub mod keys;
pub mod notify;
pub mod open;
pub mod options;
pub mod panes;
pub mod pipe;
pub mod plugin;
pub mod push;
pub mod script;
pub mod status_line;
pub mod typing;
mod version;
pub mod view;
pub mod view_session;
pub mod window;

pub use self::escape::StatusText;
pub use self::options::Options;
pub use self::panes::{Client, Pane};
pub use self::script::Script;

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::model::{PaneId, Server};
use crate::os::{self, Process, child};

/// The pane that the environment says we are in. It is a hint: variables are inherited by
/// programs that have long left the pane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TmuxEnv {
    pub socket: PathBuf,
    pub server_pid: Option<u32>,
    pub pane: Option<PaneId>,
}

impl TmuxEnv {
    pub fn read() -> Option<Self> {
        // `socket,pid,session`, and the socket's path may hold commas.
        let value = os::env("TMUX")?;
        let parts: Vec<_> = value.rsplitn(3, ',').collect();
        Some(Self {
            socket: parts.last()?.into(),
            server_pid: parts.get(1).and_then(|pid| pid.parse().ok()).filter(|&pid| pid > 0),
            pane: os::env("TMUX_PANE").and_then(|pane| pane.parse().ok()),
        })
    }
}

/// `$TMUX`'s server, else the one at `socket`, else tmux's default.
pub fn current(socket: Option<&Path>) -> Result<Server> {
    let here = TmuxEnv::read();
    let server = at(here.as_ref().map(|here| &*here.socket).or(socket))?;
    let own = here.and_then(|here| Process::read(here.server_pid?));
    let found = Process::read(server.process.pid);
    match own.zip(found).filter(|(own, found)| own.id != found.id && own.name == found.name) {
        Some((own, _)) => Err(script::socket_taken(own.id.pid)),
        None => Ok(server),
    }
}

/// The server at a socket, by default tmux's own.
pub fn at(socket: Option<&Path>) -> Result<Server> {
    let program = program()?;
    let socket = socket.map(std::path::absolute).transpose()?;
    let mut script = Script::new();
    script.print("server", "#{pid}\t#{version}\t#{socket_path}");
    let output = script.run_on(&program, socket.as_deref()).map_err(|error| match error.hint {
        Some(_) => error,
        None => error.hint("run this inside tmux, or name a server with --socket"),
    })?;
    let answer = output.text("server");
    let unusable = || failed!("tmux gave an answer that makes no sense: {answer:?}");
    let [pid, version, path] = answer.trim_end().splitn(3, '\t').collect::<Vec<_>>()[..] else {
        return Err(unusable());
    };
    version::check(version)?;
    let process = Process::read(pid.parse().map_err(|_| unusable())?)
        .ok_or_else(|| failed!("cannot see the tmux server's process, {pid}"))?;

    Ok(Server { socket: socket.unwrap_or_else(|| path.into()), process: process.id, program })
}

/// The pane that the environment names, unless that was a pane of an earlier server.
pub fn calling_pane(server: &Server) -> Option<PaneId> {
    let here = TmuxEnv::read()?;
    here.pane.filter(|_| here.server_pid.is_none_or(|pid| pid == server.process.pid))
}

fn program() -> Result<PathBuf> {
    child::which("tmux").ok_or_else(|| {
        failed!("tmux is not installed, or not on PATH").hint("belfry needs tmux 3.2a or newer")
    })
}

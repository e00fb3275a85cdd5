//! A window here that is attached to a far agent's pane.
//!
//! ssh gives the far end a terminal. A `command` gives it only pipes, so there the far end makes
//! a terminal of its own, and gets the keys and the size of this one as lines.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;

use rustix::process::{Pid, Signal};
use rustix::termios::{self, OptionalActions, Winsize};
use serde::{Deserialize, Serialize};
use signal_hook::iterator::Signals;

use super::request::{Far, as_bytes, as_text};
use crate::actions::{Context, look, read};
use crate::error::{Context as _, Result};
use crate::hosts::dial::Route;
use crate::model::AgentId;
use crate::os::terminal;
use crate::settings::{Settings, Way};
use crate::store::{Known, servers};
use crate::tmux::{self, open, panes, view, view_session, window};

/// What a container is likeliest to know of the terminals that tmux can stand for.
const TERM: &str = "screen-256color";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Input {
    Keys(String),
    Size { columns: u16, rows: u16 },
}

/// What runs in the window. After a failure, the next `jump` attaches it again.
pub fn view(context: &Context, agent: AgentId) -> Result<()> {
    connect(context, agent).inspect_err(|_| {
        if let Ok(server) = context.server()
            && let Some(pane) = tmux::calling_pane(&server)
        {
            // The person is to see why the connection ended, and not why this failed.
            view::mark_ended(&server, pane, agent).ok();
        }
    })
}

/// Closes the windows of these agents, on every server.
pub fn close(context: &Context, is_unwanted: impl Fn(AgentId) -> bool) -> Result<()> {
    for Known { server, .. } in servers::all(&context.store)?.into_iter().flatten() {
        let panes = panes::list(&server).unwrap_or_default().into_values();
        let mut views = panes.filter(|pane| pane.shows.is_some_and(&is_unwanted));
        views.try_for_each(|pane| open::close(&server, pane.id))?;
    }
    Ok(())
}

fn connect(context: &Context, agent: AgentId) -> Result<()> {
    let far = Far::find(context, &agent.to_string())?
        .ok_or_else(|| failed!("{agent} is no agent of another host"))?;
    let (settings, name, id) = (Settings::load()?, &far.host.link.host, far.id.to_string());
    let host = settings.hosts.get(name).ok_or_else(|| failed!("no host is named {name}"))?;
    let route = Route::new(&context.store, &settings, name, host, None);
    let status = match host.way {
        Way::Ssh(_) => {
            let mut ssh = route.command(&["attach", &id], true)?;
            ssh.envs(std::env::var_os("TERM").map(|term| ("TERM", term)))
                .status()
                .doing("run", Path::new("ssh"))?
        }
        Way::Command(_) => relay(route.command(&["attach", &id, "--piped"], false)?)?,
    };
    status
        .success()
        .then_some(())
        .ok_or_else(|| failed!("the connection to {name} has ended ({status})"))
}

fn relay(mut command: Command) -> Result<ExitStatus> {
    let spawned = command.stdin(Stdio::piped()).spawn();
    let mut child = spawned.doing("run", Path::new(command.get_program()))?;
    let (sizes, inputs) = mpsc::channel();
    let (keys, mut resizes) = (sizes.clone(), Signals::new([libc::SIGWINCH])?);
    let cooked = termios::tcgetattr(io::stdin()).map_err(io::Error::from)?;
    let mut raw = cooked.clone();
    raw.make_raw();
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).map_err(io::Error::from)?;

    let size = || {
        termios::tcgetwinsize(io::stdin())
            .ok()
            .map(|size| Input::Size { columns: size.ws_col, rows: size.ws_row })
    };
    let mut pipe = child.stdin.take().ok_or_else(|| failed!("it has no pipe"))?;
    thread::spawn(move || {
        size()
            .into_iter()
            .chain(inputs)
            .try_for_each(|input| writeln!(pipe, "{}", serde_json::to_string(&input)?))
    });
    thread::spawn(move || {
        resizes.forever().filter_map(|_| size()).try_for_each(|size| sizes.send(size))
    });
    thread::spawn(move || {
        let mut typed = [0; 4096];
        while let Ok(count @ 1..) = io::stdin().read(&mut typed)
            && keys.send(Input::Keys(as_text(&typed[..count]))).is_ok()
        {}
    });
    let status = child.wait();
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &cooked).map_err(io::Error::from)?;
    Ok(status?)
}

/// The far end of that window.
pub fn attach(context: &Context, agent: &str, is_piped: bool) -> Result<()> {
    let record = look::find(context, agent)?;
    let (server, pane) = read::locate(context, &record)?;
    let pane = window::describe(&server, pane.id)?;
    let mut client = view_session::client(&server, &pane);
    // This process must outlive the connection, to end the session.
    let endings = Signals::new([libc::SIGHUP, libc::SIGINT, libc::SIGTERM])?;
    let status = match is_piped {
        true => run_piped(client, endings),
        false => start(&mut client, endings).and_then(|mut child| Ok(child.wait()?)),
    };
    // A hang-up may yet come for the whole group, and would kill the tmux that ends the session.
    // Leaving it fails only for the leader of a terminal's session, which has had its hang-up.
    rustix::process::setpgid(None, None).ok();
    // With the server gone, nothing is left of it.
    view_session::end(&server, pane.id).ok();
    let status = status?;
    status.success().then_some(()).ok_or_else(|| failed!("tmux has ended ({status})"))
}

/// Starts the client, which gets a hang-up for any of these signals.
fn start(client: &mut Command, mut endings: Signals) -> Result<Child> {
    let child = client.spawn().doing("run", Path::new(client.get_program()))?;
    let pid = Pid::from_child(&child);
    thread::spawn(move || {
        endings.forever().next().map(|_| rustix::process::kill_process(pid, Signal::HUP))
    });
    Ok(child)
}

fn run_piped(mut client: Command, endings: Signals) -> Result<ExitStatus> {
    let (mut keyboard, terminal) = terminal::new_pair()?;
    let mut screen = keyboard.try_clone()?;
    let mut lines = io::BufReader::new(io::stdin())
        .lines()
        .map_while(|line| serde_json::from_str(&line.ok()?).ok());
    lines.next().map_or(Ok(()), |size| apply(&mut keyboard, size, None))?;
    client.env("TERM", TERM).stdin(terminal.try_clone()?).stdout(terminal);
    let mut child = start(&mut client, endings)?;
    drop(client);
    let pid = Pid::from_child(&child);
    thread::spawn(move || {
        lines.try_for_each(|input| apply(&mut keyboard, input, Some(pid))).ok();
        rustix::process::kill_process(pid, Signal::HUP)
    });
    // Unbuffered, since a screen is not made of lines. Linux ends a terminal with an error.
    let mut out = File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
    io::copy(&mut screen, &mut out).ok();
    Ok(child.wait()?)
}

fn apply(keyboard: &mut File, input: Input, client: Option<Pid>) -> io::Result<()> {
    match input {
        Input::Keys(keys) => keyboard.write_all(&as_bytes(&keys)),
        Input::Size { columns, rows } => {
            termios::tcsetwinsize(
                keyboard,
                Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
            )?;
            // The terminal is not the client's controlling one, so the kernel does not tell it.
            Ok(client.map_or(Ok(()), |pid| rustix::process::kill_process(pid, Signal::WINCH))?)
        }
    }
}

//! Makes panes, starts programs in them and closes them.
//!
//! A new pane holds only `cat` at first, so that it can be set up and named before its program runs.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use tmux_interface::{
    CapturePane, KillPane, MoveWindow, NewSession, NewWindow, RespawnPane, SelectLayout, SetOption,
    SplitWindow,
};

use super::panes::{self, PANE, Pane};
use super::script::Script;
use super::{escape, window};
use crate::error::Result;
use crate::model::{PaneId, Server, SessionId, text};
use crate::os::{child, file, process};

/// The session that is made for an agent which has no other to go to.
pub const DEFAULT_SESSION: &str = "belfry";
const PLACEHOLDER: &str = "cat";
/// The user's configuration is read first, and may install plugins.
const SERVER_PATIENCE: Duration = Duration::from_secs(60);
const LAST_LINES: usize = 20;

/// Where a new pane goes.
pub enum Spot<'a> {
    /// A window in this session, else in the one that was used last.
    Session(Option<SessionId>),
    /// A window in the session of this name, which is made if need be, at this index if it is free.
    Named(&'a str, Option<u32>),
    Beside(PaneId),
}

pub enum Progress {
    Running,
    Exited(u8),
    /// By a signal, or with its pane.
    Killed,
}

pub struct Program<'a> {
    pub folder: &'a Path,
    pub environment: &'a [(String, String)],
    pub command: &'a [String],
}

/// Makes a pane in the background.
pub fn pane(server: &Server, spot: Spot, window_name: Option<&str>) -> Result<Pane> {
    let window = |target: String| NewWindow::new().detached().target_window(target).build();
    let mut script = Script::new();
    let mut moves_to = None;
    let mut command = match spot {
        Spot::Session(None) => window(format!("{}:", window::used_last(server)?.links[0].session)),
        Spot::Session(Some(session)) => window(format!("{session}:")),
        Spot::Named(name, index) => {
            // tmux stores a name without the characters that it reads in a target.
            let is_it = |own: &str| own == name || own == name.replace([':', '.'], "_");
            let mut links = panes::list(server)?.into_values().flat_map(|pane| pane.links);
            let links: Vec<_> = links.by_ref().filter(|link| is_it(&link.session_name)).collect();
            let free = index.filter(|&index| links.iter().all(|link| link.window_index != index));
            let free = free.map(|index| index.to_string()).unwrap_or_default();
            match links.first() {
                Some(link) => window(format!("{}:{free}", link.session)),
                None => {
                    moves_to = index;
                    NewSession::new().detached().session_name(escape::unexpanded(name)).build()
                }
            }
        }
        Spot::Beside(pane) => SplitWindow::new().detached().target_pane(pane.to_string()).build(),
    };
    if let Some(name) = window_name.filter(|_| !matches!(spot, Spot::Beside(_))) {
        command.push_option("-n", escape::unexpanded(name));
    }
    command.push_flag("-P").push_option("-F", PANE).push_param(PLACEHOLDER);
    script.ask("pane", command);
    if let Spot::Beside(pane) = spot {
        script.add(SelectLayout::new().target_pane(pane.to_string()).layout_name("tiled").build());
    }
    let output = script.run(server)?;
    let made = output.text("pane").lines().next().and_then(Pane::parse);
    let made = made.ok_or_else(|| failed!("tmux opened no window: {}", output.errors))?;
    // A new session's first window cannot be given an index.
    if let Some(index) = moves_to.filter(|&index| index != made.links[0].window_index) {
        let (from, to) = (made.window.to_string(), format!("{}:{index}", made.links[0].session));
        let mut script = Script::new();
        script.add(MoveWindow::new().src_window(from).dst_window(to).build());
        script.run(server)?;
    }
    Ok(made)
}

/// Replaces whatever runs in a pane.
pub fn run(server: &Server, pane: PaneId, program: &Program) -> Result<Pane> {
    let folder = escape::unexpanded(&program.folder.to_string_lossy());
    let mut command =
        RespawnPane::new().kill().start_directory(folder).target_pane(pane.to_string()).build();
    for (name, value) in program.environment {
        command.push_option("-e", format!("{name}={value}"));
    }
    command.push_param("--");
    for word in program.command {
        command.push_param(word);
    }
    let mut script = Script::new();
    script.add(command);
    script.apply(server)?;
    window::describe(server, pane)
}

/// Keeps a pane open when its program ends.
pub fn hold(server: &Server, pane: PaneId) -> Result<()> {
    let mut script = Script::new();
    script.add(remain_on_exit(pane).value("on").build());
    script.apply(server)
}

/// Undoes [`hold`], and closes the pane if tmux would have by now.
pub fn release(server: &Server, pane: PaneId) -> Result<()> {
    let mut script = Script::new();
    script.add(remain_on_exit(pane).unset().build());
    script.ask("closes", panes::about(pane, "#{&&:#{pane_dead},#{!=:#{remain-on-exit},on}}"));
    if script.run(server)?.text("closes").trim() == "1" { close(server, pane) } else { Ok(()) }
}

/// What has become of the program in a pane that is held.
pub fn progress(server: &Server, pane: &Pane) -> Result<Progress> {
    if process::Process::read(pane.pid).is_some() {
        return Ok(Progress::Running);
    }
    if process::pid_exists(pane.pid) {
        // tmux built with utempter can miss the signal that tells it of a child's end.
        process::send(server.process, Signal::CHILD)?;
        return Ok(Progress::Running);
    }
    let mut script = Script::new();
    script.ask("status", panes::about(pane.id, "#{pane_dead}#{pane_dead_status}"));
    let printed = script.run(server)?.text("status");
    Ok(match printed.trim() {
        "0" => Progress::Running,
        dead => dead
            .get(1..)
            .and_then(|status| status.parse().ok())
            .map_or(Progress::Killed, Progress::Exited),
    })
}

/// The last lines that were printed in a pane.
pub fn last_output(server: &Server, pane: PaneId) -> Result<String> {
    let mut script = Script::new();
    let mut capture = CapturePane::new().stdout().target_pane(pane.to_string()).build();
    capture.push_flag("-J").push_option("-S", format!("-{LAST_LINES}"));
    script.ask("text", capture);
    let printed = script.run(server)?.text("text");
    let printed = printed.rsplit_once("Pane is dead").map_or(&*printed, |(before, _)| before);
    Ok(text::last_lines(printed, LAST_LINES))
}

/// A pane that has already gone is no fault.
pub fn close(server: &Server, pane: PaneId) -> Result<()> {
    let mut script = Script::new();
    script.add(KillPane::new().target_pane(pane.to_string()).build());
    // The server ends with its last pane, and may not answer.
    let closed = script.run(server).map(drop);
    closed.or_else(|error| if panes::list(server).is_ok() { Err(error) } else { Ok(()) })
}

/// Starts a server with the user's configuration, and returns it with the pane that keeps it up.
pub fn server(socket: Option<&Path>) -> Result<(Server, PaneId)> {
    // A reboot takes the folder with it, and tmux makes that only for a socket that it has named.
    if let Some(dir) = socket.map(file::folder_of).filter(|dir| !dir.exists()) {
        file::create_private_dir(dir)?;
    }
    let mut tmux = Command::new(super::program()?);
    tmux.args(socket.iter().flat_map(|socket| ["-S".as_ref(), socket.as_os_str()]));
    tmux.env_remove("TMUX").env_remove("BELFRY_AGENT");
    tmux.args(["new-session", "-d", "-s", "belfry-restore", "-P", "-F", "#{pane_id}", PLACEHOLDER]);
    let output = child::run(&mut tmux, b"", SERVER_PATIENCE)?;
    let pane = String::from_utf8_lossy(&output.stdout).trim().parse();
    let pane = pane.map_err(|_| failed!("tmux: {}", text::summary_of(&output.stderr)))?;
    Ok((super::at(socket)?, pane))
}

fn remain_on_exit<'a>(pane: PaneId) -> SetOption<'a> {
    SetOption::new().pane().target_pane(pane.to_string()).option("remain-on-exit")
}

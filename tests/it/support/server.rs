//! A real tmux server on a private socket.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::Value;

use super::command::Cmd;
use super::fleet::TestFleet;
use super::pane::Pane;
use super::process::Process;
use super::terminal::Terminal;
use super::wait::eventually;

pub struct Server<'a> {
    pub(super) fleet: &'a TestFleet,
    pub socket: PathBuf,
    pub process: Process,
    /// The value of `TMUX` inside it.
    address: String,
}

impl<'a> Server<'a> {
    pub(super) fn start(fleet: &'a TestFleet, socket: PathBuf) -> Self {
        await_closed(&socket);
        let new = "new-session -d -s main -n home -x 160 -y 24 cat";
        // Naming a file also keeps the machine's own /etc/tmux.conf out.
        let config = Some(fleet.path("home/.tmux.conf")).filter(|file| file.exists());
        let config = config.unwrap_or_else(|| "/dev/null".into());
        tmux(fleet, &socket).arg("-f").arg(config).words(new).ok();
        // Tests type faster than people, and tmux would take their prefix key for pasted text.
        tmux(fleet, &socket).words("set-option -g assume-paste-time 0").ok();
        Self::adopt(fleet, socket)
    }

    /// Takes over the server that belfry has started on a socket.
    pub fn adopt(fleet: &'a TestFleet, socket: PathBuf) -> Self {
        let pid = tmux(fleet, &socket).words("display-message -p '#{pid}'").ok().line();
        let process = Process::parse(&pid).unwrap();
        fleet.servers.lock().unwrap().push((socket.clone(), process));
        let address = format!("{},{pid},0", socket.display());
        Self { fleet, socket, process, address }
    }

    /// Loads the plugin, as `belfry start` in the user's configuration would.
    #[track_caller]
    pub fn with_belfry(self) -> Self {
        self.belfry("start").ok();
        self
    }

    /// Runs a tmux command, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn tmux(&self, line: &str) -> String {
        self.command(line).ok().line()
    }

    /// A tmux command that takes more arguments, or may fail.
    pub fn command(&self, line: &str) -> Cmd<'a> {
        tmux(self.fleet, &self.socket).words(line)
    }

    /// Expands a tmux format.
    #[track_caller]
    pub fn format(&self, target: &str, format: &str) -> String {
        self.command("display-message -p -t").arg(target).arg(format).ok().line()
    }

    /// Runs belfry as the person, for this server but in no pane, as tmux's `run-shell` does.
    pub fn belfry(&self, line: &str) -> Cmd<'a> {
        self.fleet.belfry(line).env("TMUX", &self.address)
    }

    /// Opens a background window in `main` with a [`Pane`] in it.
    pub fn window(&self, name: &str) -> Pane<'a> {
        self.window_in(name, &self.fleet.home())
    }

    pub fn window_in(&self, name: &str, folder: &Path) -> Pane<'a> {
        self.open(self.command("new-window -d -t main: -n").arg(name), folder)
    }

    /// Opens a window whose pane registers itself with these arguments, the first being its name.
    #[track_caller]
    pub fn agent(&self, registration: &str) -> Pane<'a> {
        self.agent_in(registration, &self.fleet.home())
    }

    #[track_caller]
    pub fn agent_in(&self, registration: &str, folder: &Path) -> Pane<'a> {
        let pane = self.window_in(registration.split(' ').next().unwrap(), folder);
        pane.belfry("register").words(registration).ok();
        pane
    }

    /// Opens a [`Pane`] with any tmux command that makes one, such as `split-window`.
    pub fn open(&self, command: Cmd<'a>, folder: &Path) -> Pane<'a> {
        Pane::open(self, command, folder)
    }

    /// Attaches a client to `main`, as a person at a wide terminal would.
    pub fn attach(&self) -> Terminal<'a> {
        self.attach_to("main", 160, 24)
    }

    pub fn attach_to(&self, session: &str, columns: u16, rows: u16) -> Terminal<'a> {
        let client = self.command("attach-session -t").arg(session).on_terminal(columns, rows);
        let clients = || self.tmux("list-clients -F '#{client_tty}'");
        eventually("the client to attach", clients, |ttys| ttys.lines().any(|t| t == client.tty));
        eventually("the client to draw", || client.screen(), |screen| !screen.trim().is_empty());
        client
    }

    /// The session and the pane that a client is at, as in `main %5`.
    pub fn place_of(&self, client: &Terminal) -> String {
        let clients = self.tmux("list-clients -F '#{client_tty} #{session_name} #{pane_id}'");
        let own = clients.lines().find_map(|line| line.strip_prefix(&format!("{} ", client.tty)));
        own.unwrap_or_default().into()
    }

    /// Waits until the client's keys no longer go to a popup. The screen cannot tell, since a
    /// program clears it before it ends. But tmux opens a second popup only once the first is gone.
    #[track_caller]
    pub fn await_no_popup(&self, client: &Terminal) {
        let proof = self.fleet.write(self.fleet.unique("popup"), "");
        let open_another = || {
            let echo = format!("echo opened >{}", proof.display());
            self.command("display-popup -EE -c").arg(&client.tty).arg(echo).ok();
            self.fleet.read(&proof)
        };
        eventually("the popup to close", open_another, |said| !said.is_empty());
    }

    /// Every option, hook, key, variable and buffer, a line each, to compare before and after.
    pub fn configuration(&self) -> Vec<String> {
        let queries = [
            "show-options -s",
            "show-options -gH",
            "show-options -gwH",
            "show-options -H -t main:",
            "show-environment -g",
            "show-environment -gh",
            "list-keys",
            "list-buffers",
        ];
        let mut lines = self.tmux(&queries.join(" ; "));
        for pane in self.tmux("list-panes -a -F '#{pane_id}'").lines() {
            lines += "\n";
            lines +=
                &self.tmux(&format!("show-options -wH -t {pane} ; show-options -pH -t {pane}"));
        }
        lines.lines().filter(|line| !line.is_empty()).map(String::from).collect()
    }

    /// Types a line into a pane, as its user would.
    pub fn enter(&self, pane: &Value, line: &str) {
        let pane = pane.as_str().unwrap();
        self.command("send-keys -t").arg(pane).arg(line).arg("Enter").ok();
    }

    /// The name of every window, after that of its session.
    pub fn windows(&self) -> Vec<String> {
        self.tmux("list-windows -a -F '#{session_name}:#{window_name}'")
            .lines()
            .map(String::from)
            .collect()
    }

    /// Ends the server as its user would.
    pub fn kill(self) {
        self.tmux("kill-server");
        self.process.await_exit();
        await_closed(&self.socket);
    }
}

/// A child that a server has just forked holds its socket open, and a client that connects to that
/// starts no new server.
fn await_closed(socket: &Path) {
    eventually("the socket to close", || UnixStream::connect(socket).is_ok(), |is_open| !is_open);
}

fn tmux<'a>(fleet: &'a TestFleet, socket: &Path) -> Cmd<'a> {
    fleet.command(fleet.tmux()).words("-u -S").arg(socket)
}

/// Ends a server, even a stopped one, and whatever runs in its panes.
pub(super) fn end(fleet: &TestFleet, socket: &Path, server: Process) {
    if !server.runs("tmux") {
        return;
    }
    server.signal(Signal::CONT);
    let panes = tmux(fleet, socket).words("list-panes -a -F '#{?pane_dead,,#{pane_pid}}'").run();
    server.kill();
    for pane in panes.stdout.lines().filter_map(Process::parse) {
        pane.signal_group(Signal::KILL);
    }
}

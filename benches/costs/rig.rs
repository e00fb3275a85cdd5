//! A scratch home, a private tmux server with a window for each agent, and an attached client.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::agent::{self, Order};
use crate::client::Client;
use crate::meter::{self, Run, eventually};

pub const BELFRY: &str = env!("CARGO_BIN_EXE_belfry");

/// For this long after a pane has printed, belfry keeps looking at it.
pub const COOLING: Duration = Duration::from_secs(12);

/// What shows the agents in the status line.
#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    None,
    Belfry,
    AgentStatus,
}

pub struct Rig {
    pub client: Client,
    pub tool: Tool,
    pub agents: usize,
    pub server: u32,
    orders: UnixDatagram,
    home: TempDir,
}

impl Rig {
    /// Agents that have each had one turn, and are idle.
    pub fn new(tool: Tool, agents: usize) -> Self {
        let mut rig = Self::bare(agents);
        rig.install(tool);
        rig
    }

    /// The same for belfry, which watches files as it does on macOS.
    pub fn portable(agents: usize) -> Self {
        let mut rig = Self::bare(agents);
        // The monitor is running by the time that `install` asks for one.
        text(rig.command("belfry start").env("BELFRY_PORTABLE", "1"));
        rig.install(Tool::Belfry);
        let variables = fs::read_to_string(format!("/proc/{}/environ", rig.monitor())).unwrap();
        assert!(variables.contains("BELFRY_PORTABLE=1"));
        rig
    }

    pub fn bare(agents: usize) -> Self {
        // Not under TMPDIR, which can be too long for the path of a socket.
        let dir = tempfile::Builder::new().prefix("belfry-bench-").tempdir_in("/tmp").unwrap();
        let home = dir.path();
        for folder in ["agents", "shop", ".claude/sessions", ".claude/projects/-shop"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        symlink(std::env::current_exe().unwrap(), home.join("claude")).unwrap();
        let new = "tmux -f /dev/null new-session -d -x 100 -y 30 -P -F #{pid} cat";
        let server = text(&mut command(home, new)).trim().parse().unwrap();
        // No clock, so that the line changes only with news.
        let mut script = "set -g status-right ''\n".to_owned();
        for number in 0..agents {
            let program = home.join("claude");
            let options = format!("-d -n w{number} -e AGENT_NUMBER={number}");
            script += &format!("new-window {options} {} --bench\n", program.display());
        }
        fs::write(home.join("script"), script).unwrap();
        text(&mut command(home, "tmux source-file ../script"));
        eventually("the agents", || (0..agents).all(|n| agent::socket(home, n).exists()));
        let client = Client::attach(command(home, "tmux attach-session"));
        client.await_line("[0]", true);
        let orders = UnixDatagram::bind(home.join("orders")).unwrap();
        orders.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self { client, tool: Tool::None, agents, server, orders, home: dir }
    }

    pub fn install(&mut self, tool: Tool) {
        self.tool = tool;
        match tool {
            Tool::None => return,
            Tool::Belfry => drop(self.text("belfry start")),
            // As its README says.
            Tool::AgentStatus => {
                let line = "tmux set -g status-interval 5 ; set -g status-right";
                text(self.command(line).arg("#(agent-status status)"));
            }
        }
        for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] {
            // agent-status lists all agents at every hook, so it is told only the outcome.
            if tool == Tool::Belfry || event == "Stop" {
                (0..self.agents).for_each(|number| _ = self.hook(number, event));
            }
        }
        if tool == Tool::Belfry {
            eventually("idle agents", || self.count("idle") == self.agents);
        }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// A command of the person's. The line is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = command(self.home(), line);
        let socket = format!("tmux-{}/default", rustix::process::getuid().as_raw());
        command.env("TMUX", format!("{},{},0", self.home().join(socket).display(), self.server));
        command
    }

    pub fn text(&self, line: &str) -> String {
        text(&mut self.command(line))
    }

    pub fn time(&self, line: &str) -> Duration {
        meter::run(&mut self.command(line), "").wall
    }

    /// From starting the dashboard until it shows an idle agent.
    pub fn first_frame(&self) -> Duration {
        let (command, began) = (self.command("belfry dashboard"), meter::now());
        Client::watch(command, 2).await_line("idle", true) - began
    }

    /// Has an agent run the tool's hook for an event.
    pub fn hook(&self, number: usize, event: &str) -> Run {
        let line = match (self.tool, event) {
            (Tool::AgentStatus, "PermissionRequest") => "set --agent claude-code notify",
            (Tool::AgentStatus, "Stop") => "set --agent claude-code idle",
            (Tool::AgentStatus, _) => "set --agent claude-code working",
            _ => return self.run_as(number, "belfry hook claude", event),
        };
        self.run_as(number, &format!("agent-status {line}"), event)
    }

    pub fn run_as(&self, number: usize, line: &str, event: &str) -> Run {
        self.order(number, &Order::Run { words: words(line), event: event.into() });
        let mut buffer = [0; 1024];
        let len = self.orders.recv(&mut buffer).expect("an agent's command failed");
        serde_json::from_slice(&buffer[..len]).unwrap()
    }

    pub fn order(&self, number: usize, order: &Order) {
        let socket = agent::socket(self.home(), number);
        self.orders.send_to(&serde_json::to_vec(order).unwrap(), socket).unwrap();
    }

    /// How many agents belfry has in a state.
    pub fn count(&self, state: &str) -> usize {
        let list: Value = serde_json::from_str(&self.text("belfry list --json")).unwrap();
        list["agents"].as_array().unwrap().iter().filter(|agent| agent["state"] == state).count()
    }

    pub fn monitor(&self) -> u32 {
        let lock = fs::read_to_string(self.home().join("state/monitor.lock")).unwrap();
        lock.trim().parse().unwrap()
    }

    /// The CPU time so far of belfry's monitor and its children.
    pub fn monitor_cpu(&self) -> Duration {
        if self.tool == Tool::Belfry { meter::cpu_of(self.monitor()) } else { Duration::ZERO }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        for line in ["belfry stop", "tmux kill-server"] {
            self.command(line).output().unwrap();
        }
    }
}

/// Programs are named by their paths, so that none pays for a search.
fn words(line: &str) -> Vec<String> {
    let mut words: Vec<_> = line.split(' ').map(String::from).collect();
    let on_path = |name: &str| {
        let path = std::env::var_os("PATH").unwrap();
        let found = std::env::split_paths(&path).map(|dir| dir.join(name)).find(|f| f.is_file());
        found.unwrap_or_else(|| panic!("{name} is not on PATH")).display().to_string()
    };
    words[0] = if words[0] == "belfry" { BELFRY.into() } else { on_path(&words[0]) };
    words
}

fn command(home: &Path, line: &str) -> Command {
    let words = words(line);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(home.join("shop")).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.envs(["HOME", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, home)));
    command.env("BELFRY_HOME", home.join("state")).env("HCOM_DIR", home.join("hcom"));
    command.envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/sh")]);
    command
}

pub fn text(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

//! `setup` and `uninstall`, with stand-ins for the agent CLIs that only tell their version.

mod accounts;
mod agents;
mod binary;
mod command;
mod copilot;
mod files;
mod layers;
mod releases;
mod sandboxes;
mod tmux;

use crate::support::*;

pub const CLAUDE: &str = "home/.claude/settings.json";
pub const CODEX: &str = "home/.codex/hooks.json";
pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const GEMINI: &str = "home/.gemini/settings.json";
pub const OPENCODE: &str = "home/.config/opencode/plugins/belfry.ts";
const TMUX: &str = "home/.tmux.conf";

const USERS_HOOK: &str = r#"{"hooks": [{"type": "command", "command": "say done"}]}"#;

/// Puts the tested release of each of these CLIs on `PATH`.
pub fn install(fleet: &TestFleet, agents: &str) {
    for agent in agents.split(' ') {
        let version = match agent {
            "claude" => "2.1.358 (Claude Code)",
            "codex" => "codex-cli 0.177.3",
            "gemini" => "0.72.0",
            _ => "1.19.5",
        };
        fleet.program(format!("bin/{agent}"), &format!("echo '{version}'"));
    }
}

pub fn with(agents: &str) -> TestFleet {
    let fleet = TestFleet::new();
    install(&fleet, agents);
    fleet
}

pub fn parsed(fleet: &TestFleet, path: &str) -> Value {
    serde_json::from_str(&fleet.read(path)).unwrap()
}

pub fn edit(fleet: &TestFleet, path: &str, change: impl FnOnce(&mut Value)) {
    let mut settings = parsed(fleet, path);
    change(&mut settings);
    fleet.write(path, serde_json::to_string_pretty(&settings).unwrap());
}

fn events(fleet: &TestFleet, path: &str) -> String {
    let settings = parsed(fleet, path);
    settings["hooks"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

fn handler(fleet: &TestFleet, path: &str, event: &str) -> Value {
    parsed(fleet, path)["hooks"][event][0]["hooks"][0].clone()
}

/// Everything in the home folder but belfry's state and the signal folder.
fn home_files(fleet: &TestFleet) -> String {
    fleet.sh("find . -name state -prune -o -name .orch -prune -o -print | sort").ok().stdout
}

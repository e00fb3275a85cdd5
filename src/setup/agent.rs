//! The agent CLIs that can be wired up: where their settings are, and what each release knows.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::cli::Cli;
use crate::os::file::{self, Links};
use crate::os::{self, child};
use crate::settings::home;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32, pub u32, pub u32);

/// A hook event, and the first release that is known to have it.
type Event = (&'static str, Release);

const CLAUDE: &[Event] = &[
    ("SessionStart", Release(2, 0, 0)),
    ("SessionEnd", Release(2, 0, 0)),
    ("UserPromptSubmit", Release(2, 0, 0)),
    ("PreToolUse", Release(2, 0, 0)),
    ("PermissionRequest", Release(2, 0, 45)),
    ("PostToolUse", Release(2, 0, 0)),
    ("PostToolUseFailure", Release(2, 0, 56)),
    ("Stop", Release(2, 0, 0)),
    ("StopFailure", Release(2, 1, 78)),
    ("Interrupt", Release(2, 1, 337)),
    ("SubagentStart", Release(2, 0, 45)),
    ("SubagentStop", Release(2, 0, 0)),
    ("PreCompact", Release(2, 0, 0)),
    ("PostCompact", Release(2, 1, 76)),
    ("CwdChanged", Release(2, 1, 83)),
    ("FileChanged", Release(2, 1, 83)),
];

const CODEX: &[Event] = &[
    ("SessionStart", Release(0, 124, 0)),
    ("SessionEnd", Release(0, 145, 0)),
    ("UserPromptSubmit", Release(0, 124, 0)),
    ("PreToolUse", Release(0, 124, 0)),
    ("PermissionRequest", Release(0, 124, 0)),
    ("PostToolUse", Release(0, 124, 0)),
    ("Stop", Release(0, 124, 0)),
    ("Interrupt", Release(0, 150, 0)),
    ("PreCompact", Release(0, 129, 0)),
    ("PostCompact", Release(0, 129, 0)),
    ("SubagentStart", Release(0, 133, 0)),
    ("SubagentStop", Release(0, 133, 0)),
    ("PostModelRequest", Release(0, 172, 0)),
];

const GEMINI: &[Event] = &[
    ("SessionStart", Release(0, 27, 0)),
    ("SessionEnd", Release(0, 27, 0)),
    ("BeforeAgent", Release(0, 27, 0)),
    ("AfterAgent", Release(0, 27, 0)),
    ("BeforeTool", Release(0, 27, 0)),
    ("AfterTool", Release(0, 27, 0)),
    ("Notification", Release(0, 27, 0)),
];

impl Cli {
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "opencode",
        }
    }

    pub fn folder(self) -> PathBuf {
        let chosen = |name| os::env(name).and_then(|dir| std::path::absolute(dir).ok());
        match self {
            Self::Claude => chosen("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home().join(".claude")),
            Self::Codex => chosen("CODEX_HOME").unwrap_or_else(|| home().join(".codex")),
            Self::Gemini => chosen("GEMINI_CLI_HOME").unwrap_or_else(home).join(".gemini"),
            Self::Opencode => {
                chosen("XDG_CONFIG_HOME").unwrap_or_else(|| home().join(".config")).join("opencode")
            }
        }
    }

    /// The file that makes the agent call belfry.
    pub fn hook_file(self) -> PathBuf {
        self.folder().join(match self {
            Self::Claude | Self::Gemini => "settings.json",
            Self::Codex => "hooks.json",
            Self::Opencode => "plugins/belfry.ts",
        })
    }

    /// Its folder counts too, as the program may be behind an alias or `npx`.
    pub fn is_installed(self) -> bool {
        child::which(self.as_str()).is_some() || self.folder().is_dir()
    }

    fn events(self) -> &'static [Event] {
        match self {
            Self::Claude => CLAUDE,
            Self::Codex => CODEX,
            Self::Gemini => GEMINI,
            Self::Opencode => &[],
        }
    }

    fn ask_release(self) -> Result<Release> {
        let program = child::which(self.as_str())
            .ok_or_else(|| Error::failed(format!("{self} is not on PATH")))?;
        if let Some(release) = self.packaged_release(&program) {
            return Ok(release);
        }
        let output = child::run(Command::new(program).arg("--version"), b"", PATIENCE)?;
        Release::find(&String::from_utf8_lossy(&output.stdout))
            .filter(|_| output.status.success())
            .ok_or_else(|| Error::failed(format!("`{self} --version` gave no version")))
    }

    /// What npm installed. Some CLIs take many seconds to say so themselves.
    fn packaged_release(self, program: &Path) -> Option<Release> {
        let package = match self {
            Self::Claude => "@anthropic-ai/claude-code",
            Self::Codex => "@openai/codex",
            Self::Gemini => "@google/gemini-cli",
            Self::Opencode => "opencode-ai",
        };
        let program = program.canonicalize().ok()?;
        let own = Path::new("node_modules").join(package);
        let dir = program.ancestors().find(|dir| dir.ends_with(&own))?;
        let (bytes, _) = file::read(&dir.join("package.json"), Links::Follow).ok()??;
        Release::find(serde_json::from_slice::<Value>(&bytes).ok()?["version"].as_str()?)
    }
}

/// An agent as it is on this machine.
pub struct Installed {
    pub agent: Cli,
    pub release: Result<Release>,
}

impl Installed {
    /// Asks all at once, since each may take seconds.
    pub fn ask(agents: impl Iterator<Item = Cli>) -> Vec<Self> {
        let ask = |agent: Cli| (agent, std::thread::spawn(move || agent.ask_release()));
        let asked: Vec<_> = agents.map(ask).collect();
        let lost = |_| Err(Error::failed("its version could not be asked"));
        let answers = asked.into_iter().map(|(agent, thread)| (agent, thread.join()));
        answers
            .map(|(agent, answer)| Self { agent, release: answer.unwrap_or_else(lost) })
            .collect()
    }

    /// Whether it has what came with that release. One that does not say is taken for the oldest.
    pub fn has(&self, since: Release) -> bool {
        let oldest = || self.agent.events().iter().map(|&(_, since)| since).min();
        self.release.as_ref().ok().copied().or_else(oldest) >= Some(since)
    }

    /// The events to hook, and those left out.
    pub fn events(&self) -> (Vec<&'static str>, Vec<&'static str>) {
        let those = |known| {
            let events = self.agent.events().iter().filter(|(_, since)| self.has(*since) == known);
            events.map(|&(name, _)| name).collect()
        };
        (those(true), those(false))
    }

    /// Says which events are left out and why, if any are.
    pub fn shortfall(&self) -> Option<String> {
        let (known, left_out) = self.events();
        let names = left_out.join(", ");
        match &self.release {
            _ if left_out.is_empty() => None,
            Ok(_) if known.is_empty() => Some(format!("{self} is too old for hooks")),
            Ok(_) => Some(format!("{self} is not known to have these events: {names}")),
            Err(cause) => Some(format!("{cause}, so {self} is not given these events: {names}")),
        }
    }
}

impl fmt::Display for Installed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.release {
            Ok(Release(major, minor, patch)) => {
                write!(f, "{} {major}.{minor}.{patch}", self.agent.title())
            }
            Err(_) => f.write_str(self.agent.title()),
        }
    }
}

impl Release {
    /// The first `1.2.3` on the last line that has one: version managers print theirs before it.
    fn find(text: &str) -> Option<Self> {
        let parse = |word: &str| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
        };
        let in_line = |line: &str| line.split(|c| !matches!(c, '0'..='9' | '.')).find_map(parse);
        text.lines().rev().find_map(in_line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_found_in_whatever_surrounds_it() {
        for (text, release) in [
            ("2.1.358 (Claude Code)\n", Some(Release(2, 1, 358))),
            ("codex-cli 0.178.0-alpha.2\n", Some(Release(0, 178, 0))),
            ("Now using node v22.1.0\n0.72.0\n", Some(Release(0, 72, 0))),
            ("version 2.1", None),
            ("1.2.99999999999", None),
        ] {
            assert_eq!(Release::find(text), release, "{text}");
        }
    }
}

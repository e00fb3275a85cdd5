//! An agent CLI as data: the tables of one profile.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;

use super::AtTurnEnd;
use super::hooks::Hooks;
use super::native::{self, Native};
use super::process::{Command, Signature};
use super::release::Release;
use super::resume::Resume;
use super::screen::Key;
use super::screen::{Pane, Reading, Rules};
use super::socket::Socket;
use crate::model::resume::CommandLine;
use crate::os::{self, child, process};
use crate::settings::home;

#[derive(Debug, Default)]
pub struct Profile {
    pub kind: String,
    pub cli: Cli,
    pub hooks: Hooks,
    pub wake: Wake,
    pub keys: Keys,
    pub resume: Resume,
    pub process: Signature,
    pub screen: Screen,
}

/// The `[screen]` table. Compiled rules take much memory, so a built-in kind's are compiled only
/// once it is met.
#[derive(Debug, Default)]
pub struct Screen {
    json: &'static str,
    words: Vec<String>,
    rules: OnceLock<Rules>,
}

impl Screen {
    pub fn built_in(json: &'static str, words: &[&str]) -> Self {
        Self {
            json,
            words: words.iter().map(|&word| word.into()).collect(),
            rules: OnceLock::new(),
        }
    }

    /// Whether the pane shows something that only this kind of agent draws.
    pub fn identifies(&self, pane: &Pane) -> bool {
        (self.words.is_empty() || self.words.iter().any(|word| pane.shows(word)))
            && self.has_sign(pane)
    }
}

impl From<Rules> for Screen {
    fn from(rules: Rules) -> Self {
        Self { json: "", words: rules.words.clone(), rules: rules.into() }
    }
}

impl Deref for Screen {
    type Target = Rules;

    fn deref(&self) -> &Rules {
        // A test reads screens by every built-in profile.
        self.rules.get_or_init(|| serde_json::from_str(self.json).unwrap_or_default())
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cli {
    /// As people call it. By default its kind.
    name: Option<String>,
    /// What to look for on `PATH`. By default its kind.
    program: Option<String>,
    /// Its npm package, which gives its release sooner than `--version` does.
    pub package: Option<String>,
    /// Where its settings are. It may begin with `~` or with `${VARIABLE:-default}`.
    folder: String,
    /// It sets one of these for the commands that it runs.
    pub variables: Vec<String>,
    /// Names a command's conversation, where no other variable can be trusted.
    pub conversation_variable: Option<String>,
    /// Is set under its daemon, where a command that names no conversation is nobody's.
    pub daemon_variable: Option<String>,
    /// Gives a hook the pid of its agent.
    pub pid_variable: Option<String>,
    /// Gives a hook the release that runs it.
    release_variable: Option<String>,
    /// How to have it run one of belfry's commands outside its sandbox.
    pub outside_sandbox: Option<String>,
}

/// How mail starts a turn in an agent that is at rest.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wake {
    pub by: WakeBy,
    /// A word that is `{conversation}` or `{text}` is replaced.
    pub command: Vec<String>,
    /// After an interrupt it would put the mail aside unseen.
    pub not_after_interrupt: bool,
    /// The first release that can be woken so.
    pub since: Release,
    /// It sends a woken turn that fails again and again, without pause.
    pub not_in_error: bool,
    pub socket: Socket,
    /// The `VARIABLE=value` without which it stops listening after a long rest.
    pub lapses_without: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WakeBy {
    #[default]
    None,
    /// It watches a file that a hook has named, and then runs the hook for `FileChanged`.
    File,
    Command,
    /// It listens on a socket that its hooks are told of.
    Socket,
}

/// What typing to it must allow for.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    /// It ignores keys for this long after a dialog appears.
    pub dialog_delay_ms: u64,
    /// It drops keys for this long after an interrupt or a denial.
    pub interrupt_delay_ms: u64,
    /// It takes Enter after a backslash as a line break.
    pub backslash_breaks_line: bool,
    /// Nobody has tried what keys do in it, so none is ever sent.
    pub untried: bool,
    /// What ends its turn.
    pub interrupt: Vec<Key>,
}

impl Profile {
    pub fn name(&self) -> &str {
        self.cli.name.as_deref().unwrap_or(&self.kind)
    }

    pub fn program(&self) -> &str {
        self.cli.program.as_deref().unwrap_or(&self.kind)
    }

    pub fn native(&self) -> &'static dyn Native {
        native::of(&self.kind)
    }

    pub fn has_hooks(&self) -> bool {
        !self.hooks.file.is_empty()
    }

    /// For a hook: whether it must block the end of a turn to make it go on.
    pub fn must_block(&self) -> bool {
        let stated = self.cli.release_variable.as_deref().and_then(os::env);
        let release = stated.and_then(|text| Release::try_from(text.replace('-', ".")).ok());
        // The oldest releases do not say which they are.
        let oldest =
            || self.cli.variables.iter().find_map(|name| os::env(name)).map(|_| Release::default());
        self.hooks.at_turn_end == AtTurnEnd::Block
            || release.or_else(oldest).is_some_and(|release| release < self.hooks.blocks_before)
    }

    /// Reads the output of `capture-pane -p -e` and the pane's title.
    pub fn read(&self, screen: &str, title: &str) -> Reading {
        self.screen.read(&Pane::new(screen, title))
    }

    /// The variable that moves its folder, the default, and what follows them.
    fn folder_parts(&self) -> Option<(&str, &str, &str)> {
        let (choice, rest) = self.cli.folder.strip_prefix("${")?.split_once('}')?;
        choice.split_once(":-").map(|(variable, default)| (variable, default, rest))
    }

    pub fn folder_variable(&self) -> Option<&str> {
        self.folder_parts().map(|(variable, ..)| variable)
    }

    /// Its folder, for a process that has these variables.
    pub fn folder_with(&self, variable: impl Fn(&str) -> Option<String>) -> PathBuf {
        let (name, default, rest) = self.folder_parts().unwrap_or(("", &self.cli.folder, ""));
        let home = || variable("HOME").map_or_else(home, PathBuf::from);
        let chosen = variable(name).and_then(|dir| std::path::absolute(dir).ok());
        let start = chosen.unwrap_or_else(|| {
            home().join(
                default.strip_prefix('~').map_or(default, |rest| rest.trim_start_matches('/')),
            )
        });
        start.join(rest.trim_start_matches('/')).components().collect()
    }

    pub fn folder(&self) -> PathBuf {
        self.folder_with(os::env)
    }

    /// What may be stored of how a running one was started.
    pub fn command_line(&self, pid: u32) -> CommandLine {
        let argv = process::arguments(pid);
        let command = Command::of(&argv, None);
        let names = self
            .resume
            .variables
            .iter()
            .map(String::as_str)
            .chain(self.folder_variable())
            .chain(["PATH"]);
        let (flags, left_out) =
            self.resume.keep(command.as_ref().map_or(&[], |command| command.args), &self.process);
        let program = command.as_ref().map(|command| PathBuf::from(command.program));
        CommandLine {
            program: program.filter(|path| path.is_absolute() && path.ends_with(self.program())),
            flags,
            left_out,
            variables: process::variables(pid, &Vec::from_iter(names)),
        }
    }

    /// Its folder counts too, as the program may be behind an alias or `npx`.
    pub fn is_installed(&self) -> bool {
        child::which(self.program()).is_some()
            || !self.cli.folder.is_empty() && self.folder().is_dir()
    }
}

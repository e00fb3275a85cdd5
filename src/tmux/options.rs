//! A server's options, hooks, keys and hidden variables, read in one go.

use std::collections::BTreeMap;

use tmux_interface::{ShowEnvironment, ShowOptions};

use super::bindings::Bindings;
use super::escape::unquote;
use super::script::{Output, Script};
use super::version;
use crate::error::Result;
use crate::model::{Server, SessionId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub version: (u32, u32),
    pub(super) keys: Bindings,
    /// Hooks are options too, named as in `alert-bell[0]`.
    values: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
    /// Whose own options these are, unless they are the global ones.
    pub(super) session: Option<SessionId>,
    /// The own options of each session that was asked about.
    pub(super) sessions: Vec<Self>,
}

impl Options {
    pub fn ask(script: &mut Script) {
        let show = || ShowOptions::new().global().hooks();
        script.ask("options", show().build());
        script.add(show().window().build());
        script.add(ShowOptions::new().server().build());
        script.ask("variables", ShowEnvironment::new().global().hidden().build());
        Bindings::ask(script);
        script.print("version", "#{version}");
    }

    pub fn ask_for_sessions(script: &mut Script, sessions: impl IntoIterator<Item = SessionId>) {
        for session in sessions.into_iter().map(|id| id.to_string()) {
            script.print("session", &session);
            script.add(ShowOptions::new().hooks().quiet().target_pane(session).build());
        }
    }

    pub fn parse(output: &Output) -> Self {
        let option = |line: &str| {
            let (name, value) = line.split_once(' ')?;
            // A hook is printed as commands, not as one quoted word.
            let is_hook = name.ends_with(']') && !name.starts_with("status-format");
            Some((name.into(), if is_hook { value.into() } else { unquote(value) }))
        };
        let variable =
            |line: &str| line.split_once('=').map(|(name, value)| (name.into(), value.into()));
        let session = |printed| {
            let printed = output.values(printed);
            let (id, lines) = printed.split_once('\n')?;
            let values = lines.lines().filter_map(option).collect();
            Some(Self { session: Some(id.parse().ok()?), values, ..Self::default() })
        };
        Self {
            session: None,
            sessions: output.raw("session").filter_map(session).collect(),
            version: version::parse(&output.text("version")),
            keys: Bindings::parse(output),
            values: output.text("options").lines().filter_map(option).collect(),
            variables: output.text("variables").lines().filter_map(variable).collect(),
        }
    }

    pub fn read(server: &Server) -> Result<Self> {
        let mut script = Script::new();
        Self::ask(&mut script);
        script.run(server).map(|output| Self::parse(&output))
    }

    pub fn read_with_sessions(server: &Server) -> Result<Self> {
        let mut script = Script::new();
        script.print("ids", "#{S:#{session_id} }");
        let ids = script.run(server)?.text("ids");
        let mut script = Script::new();
        Self::ask(&mut script);
        Self::ask_for_sessions(&mut script, ids.split_whitespace().flat_map(str::parse));
        script.run(server).map(|output| Self::parse(&output))
    }

    /// The values in force where these are set over `inherited`. An array hides another whole.
    pub fn over(&self, inherited: &Self) -> Self {
        let is_hidden = |name: &str| {
            let array = name.split('[').next();
            self.values.keys().any(|own| own.split('[').next() == array)
        };
        let mut values = inherited.values.clone();
        values.retain(|name, _| !is_hidden(name));
        values.extend(self.values.clone());
        Self { values, ..Self::default() }
    }

    /// What belfry has noted here. A session keeps that in an option, which ends with it.
    pub(super) fn note(&self, name: &str) -> Option<&str> {
        if self.session.is_some() { self.get(&format!("@{name}")) } else { self.variable(name) }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// Changes this copy only, to ask what would follow.
    pub fn assume(&mut self, name: &str, value: String) {
        self.values.insert(name.into(), value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Reads `on` and `off` in their usual spellings.
    pub fn flag(&self, name: &str) -> Option<bool> {
        match self.get(name)?.to_ascii_lowercase().as_str() {
            "on" | "yes" | "true" | "1" => Some(true),
            "off" | "no" | "false" | "0" => Some(false),
            _ => None,
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.variables.iter()
    }

    /// Whether any option that `is_root` picks holds `needle`, itself or through user options
    /// that it names, as themes build their modules.
    pub fn reaches(&self, is_root: impl Fn(&str) -> bool, needle: &str) -> bool {
        let (mut reached, mut rest): (Vec<_>, Vec<_>) =
            self.iter().partition(|(name, _)| is_root(name));
        rest.retain(|(name, _)| name.starts_with('@'));
        while let Some((_, value)) = reached.pop() {
            if value.contains(needle) {
                return true;
            }
            reached.extend(rest.extract_if(.., |(name, _)| value.contains(*name)));
        }
        false
    }
}

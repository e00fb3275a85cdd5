//! A server's global options, hooks, keys and hidden variables, read in one go.

use std::collections::BTreeMap;

use tmux_interface::{ShowEnvironment, ShowOptions};

use super::bindings::Bindings;
use super::escape::unquote;
use super::script::{Output, Script};
use super::version;
use crate::error::Result;
use crate::model::Server;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub version: (u32, u32),
    pub(super) keys: Bindings,
    /// Hooks are options too, named as in `alert-bell[0]`.
    values: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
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

    pub fn parse(output: &Output) -> Self {
        let option = |line: &str| {
            let (name, value) = line.split_once(' ')?;
            // A hook is printed as commands, not as one quoted word.
            let is_hook = name.ends_with(']') && !name.starts_with("status-format");
            Some((name.into(), if is_hook { value.into() } else { unquote(value) }))
        };
        let variable =
            |line: &str| line.split_once('=').map(|(name, value)| (name.into(), value.into()));
        Self {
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

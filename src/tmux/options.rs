//! A server's global options, hooks, keys and hidden variables, read in one go.

use std::collections::BTreeMap;

use tmux_interface::{DisplayMessage, ShowEnvironment, ShowOptions};

use super::escape::unquote;
use super::keys::Bindings;
use super::script::{Output, Script};
use crate::error::Result;
use crate::model::Server;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub version: (u32, u32),
    pub keys: Bindings,
    /// Hooks are options too, named as in `alert-bell[0]`.
    values: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
}

impl Options {
    pub fn ask(script: &mut Script) {
        let show = || ShowOptions::new().global().hooks();
        script.section("options");
        script.add(show().build());
        script.add(show().window().build());
        script.add(ShowOptions::new().server().build());
        script.section("variables");
        script.add(ShowEnvironment::new().global().hidden().build());
        Bindings::ask(script);
        script.section("version");
        script.add(DisplayMessage::new().print().message("#{version}").build());
    }

    pub fn parse(output: &Output) -> Self {
        let option = |line: &str| {
            line.split_once(' ')
                .map(|(name, value)| (name.into(), unquote_unless_hook(name, value)))
        };
        let variable =
            |line: &str| line.split_once('=').map(|(name, value)| (name.into(), value.into()));
        Self {
            version: super::parse_version(&output.text("version")),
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

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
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

/// A hook is printed as commands, not as one quoted word.
fn unquote_unless_hook(name: &str, value: &str) -> String {
    let is_hook = name.ends_with(']') && !name.starts_with("status-format");
    if is_hook { value.into() } else { unquote(value) }
}

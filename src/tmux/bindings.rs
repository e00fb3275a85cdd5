//! The key bindings that a server has now.

use std::collections::BTreeMap;

use tmux_interface::ListKeys;

use super::escape;
use super::key_name::Key;
use super::script::{Output, Script};

pub const CLICK: &str = "MouseDown1Status";

/// The bindings that belfry could be in the way of, with their commands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bindings {
    pub prefix: BTreeMap<String, String>,
    pub click: Option<String>,
}

impl Bindings {
    pub fn ask(script: &mut Script) {
        script.section("keys");
        for table in ["prefix", "root"] {
            script.add(ListKeys::new().key_table(table).build());
        }
    }

    pub fn parse(output: &Output) -> Self {
        let mut bindings = Self::default();
        for (table, key, command) in output.text("keys").lines().filter_map(split) {
            if table == "prefix" {
                bindings.prefix.insert(escape::unquote(key), command.into());
            } else if key == CLICK {
                bindings.click = Some(command.into());
            }
        }
        bindings
    }

    pub fn of(&self, key: &Key) -> Option<&str> {
        let bound = self.prefix.iter().find(|(name, _)| Key::parse(name).as_ref() == Some(key));
        bound.map(|(_, command)| command.as_str())
    }
}

/// The table, key and command of `bind-key [-r] -T TABLE KEY COMMAND`.
fn split(line: &str) -> Option<(&str, &str, &str)> {
    let (table, rest) = line.split_once("-T ")?.1.split_once(' ')?;
    let (key, command) = rest.trim_start().split_once(' ')?;
    Some((table, key, command.trim_start()))
}

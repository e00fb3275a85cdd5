//! How to run belfry on another host, and the table that says so in the settings file.

use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::model::HostName;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "HostTable")]
pub struct Host {
    pub way: Way,
    /// Where belfry is over there.
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    Ssh(String),
    /// The words before those of the command that is to run there.
    Command(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HostTable {
    ssh: Option<String>,
    command: Option<Vec<String>>,
    path: Option<String>,
}

impl TryFrom<HostTable> for Host {
    type Error = &'static str;

    fn try_from(HostTable { ssh, command, path }: HostTable) -> Result<Self, Self::Error> {
        let way = match (ssh, command) {
            (Some(destination), None) if !destination.is_empty() => Way::Ssh(destination),
            (None, Some(words)) if !words.is_empty() => Way::Command(words),
            _ => {
                return Err(
                    "a host has either `ssh`, a destination, or `command`, a list of words",
                );
            }
        };
        Ok(Self { way, path })
    }
}

/// The settings with a host added or changed, or with `None` removed. Comments above it stay.
pub(super) fn edit(text: &str, name: &HostName, host: Option<&Host>) -> Result<String, String> {
    let mut document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
    let mut trailing = document.trailing().as_str().unwrap_or_default().to_owned();
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let hosts = document.entry("hosts").or_insert(Item::Table(unwritten));
    let is_inline = hosts.is_inline_table();
    let hosts = hosts.as_table_like_mut().ok_or("`hosts` is not a table")?;
    let key = hosts
        .iter()
        .map(|(key, _)| key)
        .find(|key| name.is(key))
        .unwrap_or(name.as_str())
        .to_owned();

    let Some(Host { way, path }) = host else {
        let removed = hosts.remove(&key);
        let above = removed
            .as_ref()
            .and_then(|old| old.as_table()?.decor().prefix()?.as_str())
            .unwrap_or_default();
        // The empty line that was added with it goes with it.
        let above = above
            .strip_suffix('\n')
            .filter(|rest| rest.is_empty() || rest.ends_with('\n'))
            .unwrap_or(above);
        document.set_trailing(format!("{above}{trailing}"));
        return Ok(document.to_string());
    };
    if !hosts.contains_key(&key) {
        let mut table = Table::new();
        if !is_inline {
            // A new table goes after all that is there, the last comments included.
            let gap = if text.trim().is_empty() {
                ""
            } else if trailing.is_empty() || trailing.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            table.decor_mut().set_prefix(std::mem::take(&mut trailing) + gap);
            table.set_position(Some(isize::MAX));
        }
        hosts.insert(
            &key,
            if is_inline { value(table.into_inline_table()) } else { Item::Table(table) },
        );
    }
    let table = hosts
        .get_mut(&key)
        .and_then(Item::as_table_like_mut)
        .ok_or(format!("`hosts.{key}` is not a table"))?;
    let (ssh, command) = match way {
        Way::Ssh(destination) => (Some(value(destination)), None),
        Way::Command(words) => (None, Some(value(Array::from_iter(words)))),
    };
    for (key, new) in [("ssh", ssh), ("command", command), ("path", path.as_ref().map(value))] {
        match (table.get_mut(key).and_then(Item::as_value_mut), new) {
            (Some(old), Some(Item::Value(mut new))) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (_, Some(new)) => drop(table.insert(key, new)),
            (_, None) => drop(table.remove(key)),
        }
    }
    document.set_trailing(trailing);
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(way: Way) -> Host {
        Host { way, path: None }
    }

    #[test]
    fn removing_a_host_undoes_adding_it() {
        let (name, host) = ("gpu".parse().unwrap(), gpu(Way::Ssh("me@gpu".into())));
        let files = [
            "",
            "# nothing yet\n",
            "silence = \"9s\" # short\n\n[mail]\nhop_limit = 3\n# the end\n",
            "[hosts.dev] # mine\nssh = \"dev\"\n\n[alerts]\non = []\n",
        ];
        for before in files {
            let added = edit(before, &name, Some(&host)).unwrap();
            assert!(
                added.starts_with(before) && added.ends_with("[hosts.gpu]\nssh = \"me@gpu\"\n"),
                "{added}"
            );
            assert_eq!(edit(&added, &name, None).unwrap(), before);
        }
    }

    #[test]
    fn a_host_that_is_added_again_keeps_its_comments() {
        let (name, host) = ("gpu".parse().unwrap(), gpu(Way::Ssh("new".into())));
        let before = "# the big one\n[hosts.GPU]\nssh = \"old\" # via the VPN\npath = \"/x\"\n";
        assert_eq!(
            edit(before, &name, Some(&host)).unwrap(),
            "# the big one\n[hosts.GPU]\nssh = \"new\" # via the VPN\n"
        );
    }

    #[test]
    fn hosts_may_be_written_in_any_of_tomls_ways() {
        let (name, host) =
            ("a.b".parse().unwrap(), gpu(Way::Command(vec!["sh".into(), "a \"b\"".into()])));
        for before in [
            "hosts = { dev = { ssh = \"dev\" } }\n",
            "hosts.dev.ssh = \"dev\"\n",
            "[hosts]\ndev = { ssh = \"dev\" }\n",
        ] {
            let added = edit(before, &name, Some(&host)).unwrap();
            let read: toml::Table = added.parse().unwrap();
            assert_eq!(read["hosts"]["a.b"].clone().try_into::<Host>().unwrap(), host, "{added}");
            assert_eq!(edit(&added, &name, None).unwrap().parse::<toml::Table>(), before.parse());
        }
    }
}

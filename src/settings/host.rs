//! How to run belfry on another host, and the table that says so in the settings file.

use serde::Deserialize;
use toml_edit::{Array, Document, DocumentMut, Item, Table, value};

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
        hosts.remove(&key);
        return Ok(without_lines(text, &key).unwrap_or_else(|| document.to_string()));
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

/// The text without a host's own lines, so that each comment stays where it is. `None` if all the
/// hosts share one line.
fn without_lines(text: &str, key: &str) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let host = document.get("hosts")?.as_table()?.get(key)?;
    let mut spans = match host.as_table() {
        Some(table) => Vec::from_iter(table.iter().filter_map(|(_, value)| value.span())),
        None => vec![host.span()?],
    };
    if let Some(header) = host.as_table().filter(|table| !table.is_dotted()).and_then(Table::span) {
        // The empty line that was added with it goes with it.
        let has_gap = text[..header.start].ends_with("\n\n");
        spans.push(header.start - usize::from(has_gap)..header.start + 1);
    }
    let mut end = 0;
    let stays = |line: &&str| {
        let start = end;
        end += line.len();
        !spans.iter().any(|span| span.start < end && start < span.end)
    };
    Some(text.split_inclusive('\n').filter(stays).collect())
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
    fn removing_a_host_leaves_each_comment_where_it_was() {
        for (before, after) in [
            ("# top\n[hosts.a]\nssh = 'a'\n\n# mail\n[mail]\n", "# top\n\n# mail\n[mail]\n"),
            (
                "# top\nhosts.a.command = [\n'x',\n]\nkeep = '1d'\nhosts.a.path = 'p'",
                "# top\nkeep = '1d'\n",
            ),
            ("[hosts]\n# a\na = { ssh = 'a' }\nb.ssh = 'b'\n", "[hosts]\n# a\nb.ssh = 'b'\n"),
        ] {
            assert_eq!(edit(before, &"a".parse().unwrap(), None).unwrap(), after);
        }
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

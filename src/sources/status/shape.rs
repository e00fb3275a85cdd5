//! Finds the agents in a status file, and tells them from the other data beside them.

use std::path::Path;

use serde_json::Value;

use super::place::id_in_path;
use super::record::{self, ID, NAME, ROLE, TIME};
use super::words::parse_word;
use crate::model::name::AgentName;
use crate::sources::json::{self, Object};
use crate::sources::names::{name_of, names_of};

const MAX_AGENTS: usize = 10_000;

/// Keys whose values have a status of their own without being agents.
const NOT_AGENTS: &str = "meta metadata system summary overall project config settings stats \
    statistics metrics status system_status overall_status task current_task mission session";

/// An agent's place in a file.
pub struct Member<'a> {
    pub name: AgentName,
    /// A JSON pointer to the record.
    pub pointer: String,
    /// An object, or a bare status word.
    pub record: &'a Value,
}

pub enum Shape<'a> {
    One(Member<'a>),
    Many {
        members: Vec<Member<'a>>,
        /// A JSON pointer to the list or map where a new agent goes.
        home: String,
    },
}

/// A list or map of agents: its pointer, and the id, key or index, and record of each.
struct Group<'a> {
    pointer: String,
    records: Vec<(String, String, &'a Value)>,
}

pub fn of<'a>(root: &'a Value, path: &Path) -> Result<Shape<'a>, String> {
    let groups = match root {
        Value::Object(fields) if is_one_agent(fields) => {
            let (in_path, is_own_file) = id_in_path(path);
            let title = json::first(fields, NAME, json::scalar).filter(|_| !is_own_file);
            let id = json::first(fields, ID, json::scalar).or(title).unwrap_or(in_path);
            let name = name_of(&id);
            return Ok(Shape::One(Member { name, pointer: String::new(), record: root }));
        }
        Value::Object(fields) => keyed_groups(fields),
        _ => Vec::new(),
    };
    let is_filled = |group: &Group| !group.records.is_empty();
    let bare = || group(String::new(), root, false);
    let groups = match groups.iter().any(is_filled) {
        true => groups,
        false => bare().filter(is_filled).into_iter().chain(groups).collect(),
    };
    let home = match groups.first() {
        Some(group) => group.pointer.clone(),
        None if is_empty(root) => String::new(),
        None => return Err("has an unrecognised shape: it holds no agent with a status".into()),
    };
    Ok(Shape::Many { members: members(&groups)?, home })
}

fn members<'a>(groups: &[Group<'a>]) -> Result<Vec<Member<'a>>, String> {
    let all = || groups.iter().flat_map(|group| group.records.iter().map(move |r| (group, r)));
    if all().count() > MAX_AGENTS {
        return Err("holds more than the limit of 10,000 agents".into());
    }
    let names = names_of(all().map(|(_, (id, ..))| id.as_str()));
    let members = all().zip(names).map(|((group, (_, key, record)), name)| Member {
        name,
        pointer: pointer(&group.pointer, key),
        record,
    });
    Ok(members.collect())
}

/// A run may have a status beside its list of agents, and an agent may list those it leads.
fn is_one_agent(root: &Object) -> bool {
    let has_team = || {
        let team = json::first(root, &["agents"], |agents| group(String::new(), agents, true));
        team.is_some_and(|team| !team.records.is_empty() || is_empty_team(root))
    };
    record::status(root).is_some()
        && (json::first(root, &["agent_id"], json::scalar).is_some() || !has_team())
}

fn is_empty_team(root: &Object) -> bool {
    json::first(root, &["agents"], Some).is_some_and(is_empty)
}

/// The groups under keys such as `agents`, `cursor_agents` or `workers`, with `agents` first.
fn keyed_groups(root: &Object) -> Vec<Group<'_>> {
    let mut keyed: Vec<_> = root.iter().filter(|(key, _)| names_a_group(key)).collect();
    keyed.sort_by_key(|(key, _)| !json::same(key, "agents"));
    let groups = keyed.into_iter().filter_map(|(key, value)| {
        let documented = json::same(key, "agents");
        let is_record = value.as_object().is_some_and(|fields| record::status(fields).is_some());
        let group = group(pointer("", key), value, documented)?;
        let holds_agents = !group.records.is_empty() || is_empty(value);
        (holds_agents && (documented || !is_record)).then_some(group)
    });
    groups.collect()
}

fn names_a_group(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let key = ["statuses", "status", "states", "state"]
        .iter()
        .find_map(|suffix| {
            Some(format!("{}s", key.strip_suffix(suffix)?.trim_end_matches(['_', '-', ' ', 's'])))
        })
        .unwrap_or(key);
    ["agents", "workers", "members", "team"].iter().any(|noun| key.ends_with(noun))
}

/// Under the documented key any record is an agent. Elsewhere it has to look like one.
fn group(pointer: String, value: &Value, documented: bool) -> Option<Group<'_>> {
    let records = match value {
        Value::Array(items) => listed(items, documented),
        Value::Object(map) => mapped(map, documented, pointer.is_empty() && !documented),
        _ => return None,
    };
    Some(Group { pointer, records })
}

fn listed(items: &[Value], documented: bool) -> Vec<(String, String, &Value)> {
    let records = items.iter().enumerate().filter_map(|(index, item)| {
        let fields = item.as_object()?;
        let id = [ID, NAME].iter().find_map(|names| json::first(fields, names, json::scalar));
        let has_status = record::status(fields).is_some();
        let id = match id {
            Some(id) if has_status || documented => id,
            None if has_status && documented => {
                let role = json::first(fields, ROLE, json::string).unwrap_or("agent");
                format!("{role}-{}", index + 1)
            }
            _ => return None,
        };
        Some((id, index.to_string(), item))
    });
    records.take(MAX_AGENTS + 1).collect()
}

fn mapped(map: &Object, documented: bool, bare: bool) -> Vec<(String, String, &Value)> {
    let is_other = |key: &str| {
        let mut names = NOT_AGENTS.split(' ').chain(TIME.iter().copied());
        names.any(|name| json::same(name, key))
    };
    let is_known = |word: &str| parse_word(word).is_some();
    let has_words = !map.values().any(Value::is_object)
        && map.values().take(100).filter_map(json::string).any(is_known);
    let is_agent = |key: &str, value: &Value| match value {
        Value::Object(fields) => {
            let has = |names| json::fields(fields, names).next().is_some();
            match record::status(fields) {
                Some((_, word)) if bare => {
                    has(&["agent_id"]) || !is_other(key) && (is_known(word) || has(TIME))
                }
                Some(_) => true,
                None => documented && !is_other(key),
            }
        }
        Value::String(word) => has_words && !is_other(key) && (!bare || is_known(word)),
        _ => false,
    };
    let records = map.iter().filter(|(key, value)| is_agent(key, value)).map(|(key, value)| {
        let id = value.as_object().and_then(|fields| json::first(fields, ID, json::scalar));
        (id.unwrap_or_else(|| key.clone()), key.clone(), value)
    });
    records.take(MAX_AGENTS + 1).collect()
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Object::is_empty)
}

fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

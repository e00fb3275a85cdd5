//! Finds the agents in a status file, and tells them from the other data beside them.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::place::id_in_path;
use super::record::{self, ID, NAME, ROLE, TIME};
use super::words::parse_word;
use crate::model::AgentName;
use crate::sources::json::{self, Object};
use crate::sources::names::{name_of, names_of};

const MAX_AGENTS: usize = 10_000;
/// Each member's pointer repeats the key of its group.
const MAX_GROUP_KEY: usize = 256;

/// How the keys that hold agents end, without their separators.
const GROUP_ENDINGS: &str = "agents workers members team agentstatus agentsstatus agentstatuses \
    agentstates workerstatus";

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

/// A list or a map of agents.
struct Group<'a> {
    pointer: String,
    slots: Vec<Slot<'a>>,
}

struct Slot<'a> {
    id: String,
    /// The record's key or index in its group.
    key: String,
    record: &'a Value,
}

/// How much a record has to show before it counts as an agent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    /// Under `agents`: nothing.
    Documented,
    /// Under a key such as `workers`: a status.
    Keyed,
    /// At the top of the file: a status that is an agent's.
    Bare,
}

pub fn of<'a>(root: &'a Value, path: &Path) -> Result<Shape<'a>, String> {
    let no_fields = Object::new();
    let top = root.as_object().unwrap_or(&no_fields);
    // Telling an agent from other data is the slow part, so a vast map is refused before it.
    if top.len() > MAX_AGENTS {
        return Err("has more than the limit of 10,000 keys".into());
    }
    let (id_in_path, is_own_file) = id_in_path(path);
    let mut groups = root.as_object().map(keyed_groups).unwrap_or_default();
    let has_members = groups.iter().any(|group| !group.slots.is_empty());
    let is_team_file =
        has_members || !is_own_file && json::first(top, &["agents"], Some).is_some_and(is_empty);
    let has_id = json::first(top, &["agent_id"], json::scalar).is_some();

    // A run may have a status beside its agents, and an agent may list those that it leads.
    if record::status(top).is_some() && (has_id || !is_team_file) {
        let title = json::first(top, NAME, json::scalar).filter(|_| !is_own_file);
        let id = json::first(top, ID, json::scalar).or(title).unwrap_or(id_in_path);
        return Ok(Shape::One(Member { name: name_of(&id), pointer: String::new(), record: root }));
    }
    if !is_team_file {
        if has_id || is_own_file && groups.is_empty() && is_empty(root) {
            return Err("has no status".into());
        }
        let bare = group(String::new(), root, Strictness::Bare);
        groups.splice(..0, bare);
    }
    let home =
        groups.first().ok_or("has an unrecognised shape: it holds no agent with a status")?;
    Ok(Shape::Many { members: members(&groups)?, home: home.pointer.clone() })
}

fn members<'a>(groups: &[Group<'a>]) -> Result<Vec<Member<'a>>, String> {
    let all = || groups.iter().flat_map(|group| group.slots.iter().map(move |slot| (group, slot)));
    if all().count() > MAX_AGENTS {
        return Err("holds more than the limit of 10,000 agents".into());
    }
    let names = names_of(all().map(|(_, slot)| slot.id.as_str()));
    let members = all().zip(names).map(|((group, slot), name)| Member {
        name,
        pointer: pointer(&group.pointer, &slot.key),
        record: slot.record,
    });
    Ok(members.collect())
}

/// The groups under keys such as `agents`, `cursor_agents` or `workers`, with `agents` first.
fn keyed_groups(root: &Object) -> Vec<Group<'_>> {
    let mut keyed: Vec<_> = root.iter().filter(|(key, _)| names_a_group(key)).collect();
    keyed.sort_by_key(|(key, _)| !json::same(key, "agents"));
    let groups = keyed.into_iter().filter_map(|(key, value)| {
        if json::same(key, "agents") {
            return group(pointer("", key), value, Strictness::Documented);
        }
        // `"red_team": {"status": "idle"}` is one agent of a bare map.
        let is_record = value.as_object().and_then(record::status).is_some();
        group(pointer("", key), value, Strictness::Keyed).filter(|_| !is_record)
    });
    groups.collect()
}

fn names_a_group(key: &str) -> bool {
    let letters: Vec<_> = json::letters(key).collect();
    key.len() <= MAX_GROUP_KEY
        && GROUP_ENDINGS.split(' ').any(|ending| letters.ends_with(ending.as_bytes()))
}

/// `None` for anything but a list or a map that holds agents, or holds nothing yet.
fn group(pointer: String, value: &Value, strictness: Strictness) -> Option<Group<'_>> {
    let slots = match value {
        Value::Array(items) => listed(items, strictness),
        Value::Object(map) => mapped(map, strictness),
        _ => return None,
    };
    (!slots.is_empty() || is_empty(value)).then_some(Group { pointer, slots })
}

fn listed(items: &[Value], strictness: Strictness) -> Vec<Slot<'_>> {
    let slots = items.iter().enumerate().filter_map(|(index, record)| {
        let fields = record.as_object()?;
        let id = [ID, NAME].iter().find_map(|names| json::first(fields, names, json::scalar));
        let id = match (id, record::status(fields), strictness) {
            (Some(id), Some(_), _) | (Some(id), None, Strictness::Documented) => id,
            (None, Some(_), Strictness::Documented) => {
                let role = json::first(fields, ROLE, json::string).unwrap_or("agent");
                format!("{role}-{}", index + 1)
            }
            _ => return None,
        };
        Some(Slot { id, key: index.to_string(), record })
    });
    slots.take(MAX_AGENTS + 1).collect()
}

fn mapped(map: &Object, strictness: Strictness) -> Vec<Slot<'_>> {
    let holds_words = strictness != Strictness::Bare
        && !map.values().any(Value::is_object)
        && map.values().take(MAX_AGENTS).filter_map(json::string).any(is_known);
    let agents = map.iter().filter(|(key, value)| match value {
        Value::Object(fields) => is_agent(key, fields, strictness),
        Value::String(_) => holds_words && !is_other_data(key),
        _ => false,
    });
    let slots = agents.take(MAX_AGENTS + 1).map(|(key, record)| {
        let id = record.as_object().and_then(|fields| json::first(fields, ID, json::scalar));
        Slot { id: id.unwrap_or_else(|| key.clone()), key: key.clone(), record }
    });
    let mut slots: Vec<_> = slots.collect();
    // An id that repeats under different keys is something else, such as that of the run.
    if slots.iter().map(|slot| &slot.id).collect::<HashSet<_>>().len() < slots.len() {
        slots.iter_mut().for_each(|slot| slot.id.clone_from(&slot.key));
    }
    slots
}

fn is_agent(key: &str, fields: &Object, strictness: Strictness) -> bool {
    let has = |names| json::fields(fields, names).next().is_some();
    match (record::status(fields), strictness) {
        (Some((_, word)), Strictness::Bare) => {
            has(&["agent_id"]) || !is_other_data(key) && (is_known(word) || has(TIME))
        }
        (Some(_), _) => true,
        (None, strictness) => strictness == Strictness::Documented && !is_other_data(key),
    }
}

fn is_known(word: &str) -> bool {
    parse_word(word).is_some()
}

fn is_other_data(key: &str) -> bool {
    NOT_AGENTS.split(' ').chain(TIME.iter().copied()).any(|name| json::same(name, key))
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Object::is_empty)
}

fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

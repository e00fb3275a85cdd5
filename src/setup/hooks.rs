//! belfry's entries under `hooks`, in the JSON that most agent CLIs share:
//! `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`. Comments and layout around them are kept.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Map, Value, json};

use super::agent::Installed;
use super::binary::{self, Binary};
use crate::agents::native::Handler;
use crate::agents::{Leniency, Profile};

/// JSON with comments and trailing commas. Anything looser is more likely a slip of the hand.
pub const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct HookFile<'a> {
    root: CstRootNode,
    agent: &'a Profile,
    /// Paths that are belfry's, whatever their file name.
    known: &'a [&'a Binary],
}

/// One of belfry's handlers, and where it is.
struct Entry {
    event: String,
    program: String,
    handler: CstObject,
    group: CstObject,
    groups: CstArray,
    property: CstObjectProp,
}

impl<'a> HookFile<'a> {
    pub fn parse(text: &str, agent: &'a Profile, known: &'a [&'a Binary]) -> Result<Self, String> {
        let root = CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err("is not a JSON object".into());
        }
        Ok(Self { root, agent, known })
    }

    /// What would keep the agent from reading the file, each with its fix. belfry edits more
    /// forms of JSON than the agents read.
    pub fn unreadable(&self, bom: &str, path: &Path) -> Vec<(String, String)> {
        let strict = ParseOptions { allow_trailing_commas: false, ..SYNTAX };
        let allows = |form| self.agent.hooks.file_allows.contains(&form);
        let faults = [
            ("a byte-order mark", !bom.is_empty() && !allows(Leniency::ByteOrderMark)),
            ("comments", has_comments(&self.root.children()) && !allows(Leniency::Comments)),
            ("trailing commas", CstRootNode::parse(&self.root.to_string(), &strict).is_err()),
        ];
        let explain = |(fault, _)| {
            let (agent, path) = (self.agent.name(), path.display());
            (
                format!("{agent} does not read {path} with {fault}"),
                format!("save it without {fault}"),
            )
        };
        faults.into_iter().filter(|(_, found)| *found).map(explain).collect()
    }

    pub fn handlers(&self) -> Vec<Handler> {
        let describe = |Entry { event, program, handler, group, .. }| Handler {
            event,
            program,
            position: (index(&group), index(&handler)),
            json: handler.to_serde_value().unwrap_or_default(),
        };
        self.entries().into_iter().map(describe).collect()
    }

    fn entries(&self) -> Vec<Entry> {
        let events = self.section().and_then(|section| section.object_value());
        let mut entries = Vec::new();
        for property in events.iter().flat_map(CstObject::properties) {
            let Some((event, groups)) = property.decoded_name().zip(property.array_value()) else {
                continue;
            };
            for group in objects(&groups) {
                for handler in group.array_value("hooks").iter().flat_map(objects) {
                    entries.extend(self.program(&handler).map(|program| Entry {
                        event: event.clone(),
                        program,
                        handler,
                        group: group.clone(),
                        groups: groups.clone(),
                        property: property.clone(),
                    }));
                }
            }
        }
        entries
    }

    /// Leaves one handler for each event that the agent knows. Those already there stay in place,
    /// with any timeout that the user gave them.
    pub fn install(self, installed: &Installed, binary: &Binary) -> Result<String, String> {
        let command = binary.command(&format!("hook {}", self.agent.kind));
        let (wanted, left_out) = installed.events();
        let mut present = Vec::new();
        for entry in self.entries() {
            // An agent that does not tell its release may well know what an earlier run gave it.
            let unknown = installed.release.is_ok() && left_out.contains(&entry.event.as_str());
            if unknown || present.contains(&entry.event) {
                self.remove(entry);
                continue;
            }
            for (name, value) in self.fields(&entry.event, &command) {
                match entry.handler.get(&name) {
                    None => drop(entry.handler.append(&name, value)),
                    Some(old) if name == "command" && text_of(&old).as_ref() != Some(&command) => {
                        old.set_value(value);
                    }
                    Some(_) => {}
                }
            }
            present.push(entry.event);
        }
        for event in wanted.into_iter().filter(|event| !present.iter().any(|own| own == event)) {
            let handler = CstInputValue::Object(self.fields(event, &command));
            self.groups(event)?
                .append(CstInputValue::Object(vec![("hooks".into(), vec![handler].into())]));
        }
        Ok(self.root.to_string())
    }

    pub fn uninstall(self) -> String {
        self.entries().into_iter().for_each(|entry| self.remove(entry));
        self.root.to_string()
    }

    fn fields(&self, event: &str, command: &str) -> Vec<(String, CstInputValue)> {
        let hooks = &self.agent.hooks;
        let mut fields =
            Map::from_iter([("type".into(), json!("command")), ("command".into(), json!(command))]);
        fields.extend(hooks.handler.clone());
        fields.extend(hooks.rule(event).into_iter().flat_map(|rule| rule.handler.clone()));
        fields.into_iter().map(|(name, value)| (name, input(value))).collect()
    }

    fn program(&self, handler: &CstObject) -> Option<String> {
        binary::hook_program(&text_of(&handler.get("command")?)?, &self.agent.kind, self.known)
    }

    fn section(&self) -> Option<CstObjectProp> {
        last(&self.root.object_value()?, "hooks")
    }

    /// An event's list of groups, which is created if need be.
    fn groups(&self, event: &str) -> Result<CstArray, String> {
        let add = || self.root.object_value_or_set().append("hooks", input(json!({})));
        let events = self.section().unwrap_or_else(add).object_value();
        let events = events.ok_or("`hooks` is not an object")?;
        let add = || events.append(event, CstInputValue::Array(Vec::new()));
        let groups = last(&events, event).unwrap_or_else(add).array_value();
        groups.ok_or_else(|| format!("`hooks.{event}` is not an array"))
    }

    /// Removes a handler, and each container that this leaves with nothing in it.
    fn remove(&self, entry: Entry) {
        let Entry { handler, group, groups, property, .. } = entry;
        handler.remove();
        // A group before others then stays, empty.
        let holds_a_place =
            self.agent.hooks.keep_positions && index(&group) + 1 < groups.elements().len();
        let has_handlers = group.array_value("hooks").is_some_and(|all| !all.elements().is_empty());
        if holds_a_place || has_handlers || has_comments(&group.children()) {
            return;
        }
        group.remove();
        if groups.elements().is_empty() && !has_comments(&property.children()) {
            property.remove();
        }
        let is_bare = |section: &CstObjectProp| {
            section.object_value().is_some_and(|events| events.properties().is_empty())
                && !has_comments(&section.children())
        };
        self.section().into_iter().filter(is_bare).for_each(CstObjectProp::remove);
    }
}

/// Of two properties with one name, the later counts.
fn last(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(name))
}

fn index(element: &CstObject) -> usize {
    CstNode::from(element.clone()).element_index().unwrap_or_default()
}

fn objects(array: &CstArray) -> Vec<CstObject> {
    array.elements().iter().filter_map(CstNode::as_object).collect()
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(k, v)| (k, input(v))).collect())
        }
    }
}

fn text_of(property: &CstObjectProp) -> Option<String> {
    property.value()?.as_string_lit()?.decoded_value().ok()
}

pub fn has_comments(nodes: &[CstNode]) -> bool {
    nodes.iter().any(|node| node.is_comment() || has_comments(&node.children()))
}

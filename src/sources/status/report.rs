//! Writes an agent's status: as a file of its own, or as its entry in a file of many.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::place::OWN_FILE_SUFFIX;
use super::record::{self, FINDINGS, ID, MESSAGE, NAME, PROGRESS, QUALITY, ROLE, STATUS, TIME};
use super::shape::{self, Shape};
use crate::error::{Error, Result};
use crate::model::{AgentName, State, Time};
use crate::os::{Durability, file};
use crate::sources::json::{self, Object};
use crate::sources::shared_file;
use crate::sources::timestamp::{rfc3339, time_like};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub name: AgentName,
    pub state: State,
    pub at: Time,
    pub message: Option<String>,
    pub progress: Option<String>,
    pub role: Option<String>,
    pub findings: Option<u64>,
    pub quality: Option<f64>,
}

impl Report {
    pub fn file_name(&self) -> String {
        Self::file_name_of(&self.name)
    }

    pub fn file_name_of(name: &AgentName) -> String {
        let id = name.as_str().to_ascii_lowercase();
        format!("agent-{}{OWN_FILE_SUFFIX}", id.strip_prefix("agent-").unwrap_or(&id))
    }

    /// Replaces the agent's own file in `dir`, which is `private` if it is belfry's.
    pub fn write_in(&self, dir: &Path, private: bool) -> Result<PathBuf> {
        let mut content = json!({
            "agent_id": self.name,
            "status": self.documented_word()?,
            "last_updated_timestamp": rfc3339(self.at),
        });
        for (names, value) in self.details() {
            content[names[0]] = value;
        }
        let (path, bytes) = (dir.join(self.file_name()), json::pretty(&content)?);
        if private {
            file::replace(&path, &bytes, Durability::Synced)?;
        } else {
            file::rewrite(&path, &bytes)?;
        }
        Ok(path)
    }

    /// Updates or adds the agent's entry in a file of many, in the manner of those already there.
    pub fn write_into(&self, file: &Path) -> Result<()> {
        self.documented_word()?;
        shared_file::update(file, |content| {
            let root = content.get_or_insert_with(|| json!({}));
            if *root == json!({}) {
                root["agents"] = json!([]);
            }
            let entered = self.enter(root, file).and_then(|()| self.confirm(root, file));
            entered.map_err(|cause| Error::in_file(file, cause))
        })
    }

    fn enter(&self, root: &mut Value, path: &Path) -> Result<(), String> {
        let (members, home) = match shape::of(root, path)? {
            Shape::Many { members, home } => (members, home),
            Shape::One(only) if only.name == self.name => (vec![only], String::new()),
            Shape::One(only) => return Err(format!("is the status file of {} alone", only.name)),
        };
        let own = members.iter().rfind(|member| member.name == self.name);
        let model = own.or(members.last()).map_or(json!({}), |member| member.record.clone());
        let pointer = own.map_or(home, |member| member.pointer.clone());
        let is_new = own.is_none();

        let slot = root.pointer_mut(&pointer).ok_or("has no place for an agent")?;
        let slot = if is_new { self.add_to(slot, &model)? } else { slot };
        if let (Value::Object(record), Value::Object(model)) = (&mut *slot, &model) {
            self.fill(record, model);
            return Ok(());
        }
        // A bare word has no time of its own, and is read with the file's.
        *slot = self.word_like(model.as_str()).into();
        if let Some(fields) = root.as_object_mut() {
            let time = json::fields(fields, TIME).next();
            let time = time.map(|(key, old)| (key.clone(), time_like(self.at, key, old)));
            fields.extend(time);
        }
        Ok(())
    }

    /// Some keys, such as `system` at the top of a file, are not read as agents.
    fn confirm(&self, root: &Value, path: &Path) -> Result<(), String> {
        match shape::of(root, path)? {
            Shape::Many { members, .. } if members.iter().all(|one| one.name != self.name) => {
                Err(format!("cannot hold an agent named {}; choose another name", self.name))
            }
            _ => Ok(()),
        }
    }

    /// Appends a record that holds only the id.
    fn add_to<'a>(&self, group: &'a mut Value, model: &Value) -> Result<&'a mut Value, String> {
        let key_of = |names| Some(json::fields(model.as_object()?, names).next()?.0.as_str());
        let id = self.name.as_str();
        match group {
            Value::Array(items) => {
                let index = items.len();
                items.push(json!({ key_of(ID).or(key_of(NAME)).unwrap_or("id"): id }));
                Ok(&mut items[index])
            }
            Value::Object(map) if !map.contains_key(id) => {
                Ok(map.entry(id).or_insert(key_of(ID).map_or(json!({}), |key| json!({ key: id }))))
            }
            _ => Err(format!("uses the key \"{id}\" for something that is not this agent")),
        }
    }

    /// Sets the fields under the keys, and in the spellings, that `model` has.
    fn fill(&self, record: &mut Object, model: &Object) {
        let like = |names: &[&str]| match json::fields(model, names).next() {
            Some((key, old)) => (key.clone(), old),
            None => (names[0].to_owned(), &Value::Null),
        };
        let status = record::status(model);
        let key = status.map_or_else(|| like(STATUS).0, |(key, _)| key.clone());
        record.insert(key, self.word_like(status.map(|(_, word)| word)).into());
        let (key, old) = like(TIME);
        record.insert(key.clone(), time_like(self.at, &key, old));

        // A message describes one moment, while the other details hold until they are replaced.
        let outdated: Vec<_> = json::fields(record, MESSAGE).map(|(key, _)| key.clone()).collect();
        record.extend(outdated.into_iter().map(|key| (key, Value::Null)));
        for (names, value) in self.details() {
            let (key, old) = like(names);
            let percent = value.as_str().and_then(|text| text.strip_suffix('%')?.parse().ok());
            let (key, value) = match percent.filter(|percent: &u8| *percent <= 100) {
                Some(percent) if names == PROGRESS && old.is_number() => (key, percent.into()),
                // A list of findings is the user's data, and the count goes beside it.
                _ if names == FINDINGS && old.is_array() => (names[0].to_owned(), value),
                _ => (key, value),
            };
            record.insert(key, value);
        }
    }

    /// The optional fields that have a value, each with the names that it goes by.
    fn details(&self) -> impl Iterator<Item = (&'static [&'static str], Value)> {
        let details = [
            (MESSAGE, json!(self.message)),
            (ROLE, json!(self.role)),
            (PROGRESS, json!(self.progress)),
            (FINDINGS, json!(self.findings)),
            (QUALITY, json!(self.quality)),
        ];
        details.into_iter().filter(|(_, value)| !value.is_null())
    }

    fn documented_word(&self) -> Result<&'static str> {
        self.state.status_word().ok_or_else(|| {
            Error::usage(format!("an agent cannot report \"{}\"", self.state))
                .hint("report \"done\" or \"offline\"")
        })
    }

    /// The word that readers of many-agent files expect, in capitals if `old` is.
    fn word_like(&self, old: Option<&str>) -> String {
        let word = match self.state {
            State::Working => "active",
            State::Done => "completed",
            State::Waiting => "blocked",
            other => other.as_str(),
        };
        let is_capitals = old.is_some_and(|old| !old.contains(char::is_lowercase));
        if is_capitals { word.to_ascii_uppercase() } else { word.to_owned() }
    }
}

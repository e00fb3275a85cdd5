//! Signal files: how a worker says that it has finished, failed or needs an answer.

use std::iter;
use std::path::{Path, PathBuf};

use chrono::SecondsFormat;
use serde_json::{Value, json};

use super::json::{self, Object};
use super::names::name_of;
use super::text::decode;
use super::timestamp::Clock;
use crate::error::Result;
use crate::model::name::AgentName;
use crate::model::state::SignalKind;
use crate::model::text::{printable, summary};
use crate::model::time::Time;
use crate::os::file;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    pub name: AgentName,
    pub kind: SignalKind,
    pub at: Time,
    /// Whole, with its line breaks, but without control characters.
    pub summary: Option<String>,
    pub beads_id: Option<String>,
}

pub fn is_signal_name(file_name: &str) -> bool {
    let (_, extension) = split(file_name);
    !file_name.starts_with('.')
        && ["json", "complete"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Reads a signal, given the name that its writer gave the file.
pub fn parse(file_name: &str, bytes: &[u8], modified: Time) -> Result<Signal, String> {
    parse_by(file_name, bytes, Clock::local(modified))
}

fn parse_by(file_name: &str, bytes: &[u8], clock: Clock) -> Result<Signal, String> {
    let (stem, extension) = split(file_name);
    let fields = match json::parse(bytes) {
        Ok(Value::Object(fields)) => fields,
        _ if extension.eq_ignore_ascii_case("complete") => plain_text(bytes),
        Ok(_) => return Err("is not a JSON object".into()),
        Err(cause) => return Err(cause),
    };
    let id = json::first(&fields, &["agent_id", "agent"], json::scalar);
    let text = json::first(&fields, &["summary", "message"], json::prose);
    Ok(Signal {
        name: name_of(id.as_deref().unwrap_or(stem)),
        kind: kind(&fields)?,
        at: clock.first(&fields, &["completed_at", "timestamp"]).unwrap_or(clock.modified),
        summary: text.map(|text| printable(&text)).filter(|text| !text.trim().is_empty()),
        beads_id: json::first(&fields, &["beads_id"], json::display),
    })
}

/// A `.complete` file signals by being there, so no content can make it invalid.
fn plain_text(bytes: &[u8]) -> Object {
    let text = decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
    Object::from_iter([("summary".into(), text.into())])
}

fn kind(fields: &Object) -> Result<SignalKind, String> {
    let stated = |value: &Value| match value {
        Value::Null | Value::String(_) => json::scalar(value),
        other => Some(other.to_string()),
    };
    match json::first(fields, &["type"], stated) {
        Some(word) => word
            .parse()
            .map_err(|expected| format!("has the unknown type {:?}; {expected}", summary(&word))),
        None => Ok(SignalKind::Completion),
    }
}

fn split(file_name: &str) -> (&str, &str) {
    file_name.rsplit_once('.').unwrap_or((file_name, ""))
}

impl Signal {
    /// Writes `<name>.json`, or `<name>.2.json` and so on while earlier signals are still there.
    pub fn write_in(&self, dir: &Path) -> Result<PathBuf> {
        let content = json!({
            "agent_id": self.name,
            "type": self.kind,
            "beads_id": self.beads_id,
            "completed_at": self.at.to_rfc3339_opts(SecondsFormat::Millis, true),
            "summary": self.summary,
        });
        let later = (2..=10_000).map(|number| format!("{}.{number}.json", self.name));
        let names = iter::once(format!("{}.json", self.name)).chain(later);
        file::create(dir, names, &json::pretty(&content)?)
    }
}

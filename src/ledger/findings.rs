//! The findings registry: each finding once, and linked to those that resemble it.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::similarity::{Words, plain};
use super::{entries, open, set, shown_time, text};
use crate::error::Result;
use crate::model::{AgentName, Time};
use crate::sources::timestamp::time_like;
use crate::sources::{Object, json, shared_file};

pub const RELATIVE_PATH: &str = "research_notes/findings_registry.json";

const ID_PREFIX: &str = "finding-";
/// Without a limit, a topic of many like findings would grow the file by its square.
const MAX_LINKS: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: Option<String>,
    pub agent: Option<String>,
    pub topic: Option<String>,
    pub summary: Option<String>,
    pub sources: Vec<Value>,
    pub quality_score: Option<f64>,
    pub timestamp: Option<Time>,
    pub related_to: Vec<Value>,
}

pub struct Draft {
    pub agent: AgentName,
    pub topic: String,
    pub summary: String,
    pub sources: Vec<String>,
    pub quality: Option<f64>,
    pub related: Vec<String>,
}

#[derive(Serialize)]
pub struct Added {
    #[serde(flatten)]
    pub finding: Finding,
    /// It was there already, and the file is unchanged.
    pub duplicate: bool,
}

impl Finding {
    fn read(fields: &Object, now: Time) -> Self {
        Self {
            id: text(fields, &["id"]),
            agent: text(fields, &["agent"]),
            topic: text(fields, &["topic"]),
            summary: text(fields, &["summary"]),
            sources: items(fields, "sources"),
            quality_score: json::first(fields, &["quality_score"], json::number),
            timestamp: shown_time(fields, "timestamp", now),
            related_to: items(fields, "related_to"),
        }
    }

    /// A test of whether a finding is on this topic.
    pub fn on(topic: &str) -> impl Fn(&Self) -> bool + use<> {
        let topic = Some(plain(topic));
        move |finding| finding.topic.as_deref().map(plain) == topic
    }

    fn number(&self) -> Option<u64> {
        self.id.as_ref()?.to_ascii_lowercase().strip_prefix(ID_PREFIX)?.parse().ok()
    }
}

pub fn list(path: &Path, now: Time) -> Result<Vec<Finding>> {
    open(path, &mut shared_file::read(path)?, |root| read_all(records(root)?, now))
}

pub fn add(path: &Path, draft: &Draft, now: Time) -> Result<Added> {
    shared_file::update(path, |content| {
        let known = open(path, content, |root| read_all(records(root)?, now))?;
        let (is_on_topic, summary) = (Finding::on(&draft.topic), Some(plain(&draft.summary)));
        let says_it =
            |old: &&Finding| is_on_topic(old) && old.summary.as_deref().map(plain) == summary;
        if let Some(finding) = known.iter().find(says_it).cloned() {
            return Ok(Added { finding, duplicate: true });
        }
        let links = links(&known, draft, path)?;
        let finding =
            open(path, content, |root| Ok(append(records(root)?, &known, &links, draft, now)))?;
        Ok(Added { finding, duplicate: false })
    })
}

fn records(root: &mut Object) -> Result<&mut Vec<Value>, String> {
    let records = entries(root, "findings", json!([]))?.as_array_mut();
    records.ok_or_else(|| "has an unrecognised shape: \"findings\" is not a list".into())
}

fn read_all(records: &[Value], now: Time) -> Result<Vec<Finding>, String> {
    let read = |(record, number): (&Value, usize)| match record {
        Value::Object(fields) => Ok(Finding::read(fields, now)),
        _ => Err(format!("finding number {number} is not an object")),
    };
    records.iter().zip(1..).map(read).collect()
}

/// The positions of the findings that a draft names, and of those most like it.
fn links(known: &[Finding], draft: &Draft, path: &Path) -> Result<Vec<usize>> {
    let named = |id: &String| {
        let has_id =
            |old: &Finding| old.id.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(id));
        known.iter().position(has_id).ok_or_else(|| {
            failed!("{} has no finding {id:?}", path.display())
                .hint("`belfry finding list` shows the ids")
        })
    };
    let mut links = draft.related.iter().map(named).collect::<Result<Vec<_>>>()?;
    let (is_on_topic, words) = (Finding::on(&draft.topic), Words::of(&draft.summary));
    let mut similar: Vec<_> = (known.iter().enumerate())
        .filter(|(_, old)| old.id.is_some() && is_on_topic(old))
        .filter_map(|(index, old)| {
            Some((words.similarity(&Words::of(old.summary.as_ref()?))?, index))
        })
        .collect();
    similar.sort_by(|a, b| a.0.total_cmp(&b.0));
    links.extend(similar.iter().rev().take(MAX_LINKS).map(|(_, index)| index));
    links.sort_unstable();
    links.dedup();
    Ok(links)
}

fn append(
    records: &mut Vec<Value>,
    known: &[Finding],
    links: &[usize],
    draft: &Draft,
    now: Time,
) -> Finding {
    let highest = known.iter().filter_map(Finding::number).max().unwrap_or(0);
    let id = format!("{ID_PREFIX}{:03}", u128::from(highest) + 1);
    for &index in links {
        if let Value::Object(fields) = &mut records[index] {
            set(fields, "related_to", [&known[index].related_to[..], &[json!(id)]].concat());
        }
    }
    let last_time =
        records.last().and_then(|last| json::first(last.as_object()?, &["timestamp"], Some));
    let fields = [
        ("id", json!(id)),
        ("agent", json!(draft.agent)),
        ("topic", json!(draft.topic)),
        ("summary", json!(draft.summary)),
        ("sources", json!(draft.sources)),
        ("quality_score", json!(draft.quality)),
        ("timestamp", time_like(now, "timestamp", last_time.unwrap_or(&Value::Null))),
        ("related_to", links.iter().map(|&index| json!(known[index].id)).collect()),
    ];
    let fields = Object::from_iter(fields.map(|(key, value)| (key.into(), value)));
    let finding = Finding::read(&fields, now);
    records.push(fields.into());
    finding
}

/// A list, which may have been written as its one item.
fn items(fields: &Object, name: &str) -> Vec<Value> {
    match json::first(fields, &[name], Some) {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items.clone(),
        Some(item) => vec![item.clone()],
    }
}

//! What the readers' tests share: the sample files, their clock, and the ways they get re-saved.

use std::path::{Path, PathBuf};

use chrono::{MappedLocalTime, NaiveDateTime, TimeDelta};
use proptest::prelude::*;
use serde_json::Value;

use super::timestamp::{Clock, Zone};
use crate::model::Time;

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cases").join(name)
}

pub fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

/// A UTC time of day on the day of the samples.
pub fn at(time: &str) -> Time {
    format!("2026-01-15T{time}Z").parse().unwrap()
}

/// The moment at which the samples are read, and their mtime.
pub fn now() -> Time {
    at("20:00:00")
}

fn east<const MINUTES: i64>(naive: &NaiveDateTime) -> MappedLocalTime<Time> {
    MappedLocalTime::Single(naive.and_utc() - TimeDelta::minutes(MINUTES))
}

/// In the zone that the samples were written in, UTC-8.
pub fn clock() -> Clock {
    Clock { modified: now(), zone: east::<-480> }
}

/// Clocks in several zones, each with how much earlier than in UTC-8 it reads a local time.
pub fn clocks() -> [(Clock, TimeDelta); 4] {
    let zones: [(Zone, _); 4] =
        [(east::<-480>, 0), (east::<0>, 480), (east::<345>, 825), (east::<840>, 1320)];
    zones.map(|(zone, minutes)| (Clock { modified: now(), zone }, TimeDelta::minutes(minutes)))
}

/// The same text as editors and Windows tools save it.
pub fn resaved(bytes: &[u8]) -> Vec<Vec<u8>> {
    let text = str::from_utf8(bytes).unwrap().replace("\r\n", "\n");
    let mut forms = Vec::new();
    for text in [text.replace('\n', "\r\n"), text] {
        let marked = format!("\u{feff}{text}");
        forms.push(marked.encode_utf16().flat_map(u16::to_le_bytes).collect());
        forms.push(marked.encode_utf16().flat_map(u16::to_be_bytes).collect());
        forms.extend([marked.into_bytes(), text.into_bytes()]);
    }
    forms
}

/// Writes a file, and the folders that it is in, with a chosen mtime.
pub fn write(path: &Path, content: impl AsRef<[u8]>, modified: Time) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    std::fs::File::open(path).unwrap().set_modified(modified.into()).unwrap();
}

/// Any JSON, with the keys and words that the readers look for.
pub fn any_json() -> impl Strategy<Value = Value> {
    let key =
        "agents|agent_id|id|status|phase|last_update|progress|message|type|workers|system|[a~/]";
    let text = "active|done|deleted|2026-01-15 12:00|[aA 日\u{1b}]{0,3}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<f64>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            3 => prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

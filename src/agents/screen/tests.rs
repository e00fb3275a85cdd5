//! Reads the recorded screens of the real CLIs.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::*;
use crate::agents::kinds::Kinds;

/// A line of `screens.jsonl`.
#[derive(Deserialize)]
struct Label {
    file: String,
    kind: String,
    title: String,
    state: State,
    reason: Option<Reason>,
    prompt: Prompt,
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/screens")
}

fn recorded() -> Vec<(Label, String)> {
    let index = fs::read_to_string(fixtures().join("screens.jsonl")).unwrap();
    let labels = index.lines().map(|line| serde_json::from_str::<Label>(line).unwrap());
    labels
        .map(|label| (fs::read_to_string(fixtures().join(&label.file)).unwrap(), label))
        .map(|(screen, label)| (label, screen))
        .collect()
}

#[test]
fn every_recorded_screen_reads_as_labelled() {
    let (kinds, warnings) = Kinds::load(&fixtures());
    assert_eq!(warnings, []);
    let mut wrong = Vec::new();
    for (label, screen) in recorded() {
        let reading = kinds.get(&label.kind).unwrap().read(&screen, &label.title);
        let reason = label.reason.and(reading.reason);
        if (reading.state, reason, reading.prompt) != (label.state, label.reason, label.prompt) {
            wrong.push(format!("{}: {reading:?}", label.file));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

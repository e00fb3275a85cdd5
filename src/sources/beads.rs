//! Reads the phases that workers note in the comments of a beads export.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::json::{self, Object};
use super::timestamp::Clock;
use crate::error::{Context, Error, Result};
use crate::model::declaration::Declaration;
use crate::model::state::{Basis, Reason, State};
use crate::model::text::summary;
use crate::os::file::{self, Links, MAX_BYTES};

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    /// From the last comment that names a phase.
    pub declared: Option<Declaration>,
    pub closed: bool,
}

pub fn export_path(project: &Path) -> PathBuf {
    project.join(".beads/issues.jsonl")
}

/// The wanted issues, by id. A missing export has none, and a torn line is skipped.
pub fn read(path: &Path, wanted: &HashSet<&str>) -> Result<HashMap<String, Issue>> {
    let mut issues = HashMap::new();
    let Some((file, stamp)) = file::open(path, Links::Follow)? else { return Ok(issues) };
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    for number in 1u64.. {
        line.clear();
        if (&mut reader).take(MAX_BYTES).read_until(b'\n', &mut line).doing("read", path)? == 0 {
            break;
        }
        if number == 1 && line.iter().take(4).any(|&byte| byte == 0) {
            return Err(Error::in_file(path, "is not UTF-8 text, as bd writes it"));
        }
        let overlong = line.len() as u64 == MAX_BYTES && !line.ends_with(b"\n");
        if overlong {
            reader.skip_until(b'\n').doing("read", path)?;
        }
        // Most lines are other people's issues, and searching is far cheaper than parsing.
        let text = String::from_utf8_lossy(&line);
        let Some(mentioned) = wanted.iter().find(|id| text.contains(**id)) else { continue };
        if overlong {
            let cause = format!("line {number}, about {mentioned}, is over the limit of 8 MiB");
            return Err(Error::in_file(path, cause));
        }
        let Ok(fields) = serde_json::from_str(text.trim_start_matches('\u{feff}')) else {
            continue;
        };
        if let Some(id) = issue_id(&fields).filter(|id| wanted.contains(id)) {
            match issue(&fields, Clock::local(stamp.modified)) {
                Some(issue) => issues.insert(id.to_owned(), issue),
                None => issues.remove(id),
            };
        }
    }
    Ok(issues)
}

fn issue_id(fields: &Object) -> Option<&str> {
    let is_issue = fields.get("_type").and_then(json::string).is_none_or(|kind| kind == "issue");
    json::first(fields, &["id"], json::string).filter(|_| is_issue)
}

/// `None` for an issue that was deleted.
fn issue(fields: &Object, clock: Clock) -> Option<Issue> {
    let status = json::first(fields, &["status"], json::string).unwrap_or_default();
    let comments = json::first(fields, &["comments"], Value::as_array).into_iter().flatten();
    let declared = comments.rev().find_map(|comment| declaration(comment.as_object()?, clock));
    let closed = json::same(status, "closed");
    (!json::same(status, "tombstone")).then_some(Issue { declared, closed })
}

fn declaration(comment: &Object, clock: Clock) -> Option<Declaration> {
    let (phase, note) = phase(json::first(comment, &["text"], json::string)?)?;
    let (state, reason) = match phase.trim_end_matches(['.', '!']).to_ascii_lowercase().as_str() {
        "complete" => (State::Done, None),
        "blocked" => (State::Waiting, Some(Reason::Blocked)),
        "question" => (State::Waiting, Some(Reason::Question)),
        _ => (State::Working, None),
    };
    let at = clock.first(comment, &["created_at"]).unwrap_or(clock.modified);
    Some(Declaration {
        progress: (state == State::Working).then(|| phase.clone()),
        word: Some(phase),
        message: Some(note).filter(|note| !note.is_empty()),
        ..Declaration::new(state, reason, at, Basis::Beads)
    })
}

/// Splits `Phase: <words> - <summary>`. The summary may be absent, or start on the next line.
fn phase(comment: &str) -> Option<(String, String)> {
    let (_, rest) = comment.split_once(':').filter(|(label, _)| json::same(label, "phase"))?;
    let separators = [" - ", " -\n", "–", "—", "\n"].into_iter();
    let splits = separators.filter_map(|separator| rest.split_once(separator));
    let (phase, note) = splits.min_by_key(|(phase, _)| phase.len()).unwrap_or((rest, ""));
    Some((summary(phase.trim_end_matches(" -")), summary(note))).filter(|(p, _)| !p.is_empty())
}

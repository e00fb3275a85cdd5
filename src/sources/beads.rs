//! Reads the phases that workers note in the comments of a beads export.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::json::{self, Object};
use super::json_lines;
use super::timestamp::Clock;
use crate::error::{Context, Error, Result};
use crate::model::text::summary;
use crate::model::{Basis, Declaration, Phase, Reason, State};
use crate::os::{Links, file};

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub phase: Option<Phase>,
    /// Or deleted.
    pub closed: bool,
}

pub fn export_path(project: &Path) -> PathBuf {
    project.join(".beads/issues.jsonl")
}

/// Adds the wanted issues to `issues`, by id. A missing export has none, and a torn line is
/// skipped. A broken line that names a wanted issue is an error, but hides no other.
pub fn read(
    path: &Path,
    wanted: &HashSet<&str>,
    issues: &mut HashMap<String, Issue>,
) -> Result<()> {
    let Some((file, stamp)) = file::open(path, Links::Follow)? else { return Ok(()) };
    let mut reader = BufReader::new(file);
    if reader.fill_buf().doing("read", path)?.iter().take(4).any(|&byte| byte == 0) {
        return Err(Error::in_file(path, "is not UTF-8 text, as bd writes it"));
    }
    let mut fault = None;
    for number in 1u64.. {
        let Some(line) = json_lines::next(&mut reader).doing("read", path)? else { break };
        // Most lines are other people's issues, and searching is far cheaper than parsing.
        let text = String::from_utf8_lossy(&line.bytes);
        let Some(named) = text.split('"').find(|quoted| wanted.contains(quoted)) else { continue };
        let cause = match serde_json::from_str(text.trim_start_matches('\u{feff}').trim_end()) {
            _ if line.is_cut => "has more than 8 MiB or 200,000 values of comments".into(),
            Ok(fields) => {
                if let Some(id) = issue_id(&fields).filter(|id| wanted.contains(id)) {
                    issues.insert(id.to_owned(), issue(id, &fields, Clock::local(stamp.modified)));
                }
                continue;
            }
            Err(error) if error.is_eof() => continue,
            Err(error) => format!("is not one JSON object from column {} on", error.column()),
        };
        fault = fault.or(Some(format!("line {number}, about {named}, {cause}")));
    }
    fault.map_or(Ok(()), |cause| Err(Error::in_file(path, cause)))
}

fn issue_id(fields: &Object) -> Option<&str> {
    let is_issue = fields.get("_type").and_then(json::string).is_none_or(|kind| kind == "issue");
    json::first(fields, &["id"], json::string).filter(|_| is_issue)
}

fn issue(id: &str, fields: &Object, clock: Clock) -> Issue {
    let status = json::first(fields, &["status"], json::string).unwrap_or_default();
    if json::same(status, "tombstone") {
        return Issue { phase: None, closed: true };
    }
    let comments = json::first(fields, &["comments"], Value::as_array).into_iter().flatten();
    let phases = comments.filter_map(|comment| declaration(comment.as_object()?, clock));
    let phase = |(declared, count)| Phase { issue: id.into(), count, declared };
    Issue { phase: phases.zip(1..).last().map(phase), closed: json::same(status, "closed") }
}

fn declaration(comment: &Object, clock: Clock) -> Option<Declaration> {
    let (phase, note) = phase(json::first(comment, &["text"], json::string)?)?;
    let (state, reason) = match phase.trim_end_matches(['.', '!']).to_ascii_lowercase().as_str() {
        "complete" => (State::Done, None),
        "blocked" => (State::Waiting, Some(Reason::Blocked)),
        "question" => (State::Waiting, Some(Reason::Question)),
        _ => (State::Working, None),
    };
    // An export lags, so its mtime must not date progress after a signal that followed it.
    let at = match state {
        State::Working => json::first(comment, &["created_at"], |time| clock.stated("", time)),
        _ => clock.first(comment, &["created_at"]),
    };
    let at = at.map_or(clock.modified, |at| at.min(clock.modified));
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sources::samples::{self, at, now};

    fn export(bytes: &[u8], wanted: &[&str]) -> Result<HashMap<String, Issue>> {
        let project = tempfile::tempdir().unwrap();
        let path = export_path(project.path());
        samples::write(&path, bytes, now());
        let mut issues = HashMap::new();
        read(&path, &wanted.iter().copied().collect(), &mut issues).map(|()| issues)
    }

    fn sample(name: &str, wanted: &[&str]) -> HashMap<String, Issue> {
        let text = String::from_utf8(samples::bytes(&format!("beads/{name}.jsonl"))).unwrap();
        let issues = export(text.as_bytes(), wanted).unwrap();
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(export(from_windows.as_bytes(), wanted).unwrap(), issues);
        issues
    }

    fn declared(issue: &Issue) -> (State, Option<Reason>, Option<&str>, Option<&str>) {
        let declared = &issue.phase.as_ref().unwrap().declared;
        (declared.state, declared.reason, declared.progress.as_deref(), declared.message.as_deref())
    }

    #[test]
    fn the_last_phase_counts_whether_or_not_the_issue_is_closed() {
        let wanted = ["lantern-k2p", "lantern-7qd", "lantern-7qd.1", "lantern-zz9"];
        let issues = sample("issues-2025", &wanted);
        let [done, closed, silent] = [0, 1, 2].map(|index| &issues[wanted[index]]);
        let summary = Some("CSV export added; 6 tests pass");
        assert_eq!(declared(done), (State::Done, None, None, summary));
        assert_eq!(done.phase.as_ref().unwrap().declared.at, at("19:40:00"));
        let investigating = (State::Working, None, Some("Investigating"), Some("timing start-up"));
        assert_eq!(declared(closed), investigating);
        assert!(closed.closed && !done.closed);
        assert_eq!(silent, &Issue { phase: None, closed: false });
        assert_eq!(issues["lantern-zz9"], Issue { phase: None, closed: true });
        assert_eq!(sample("issues-2025", &["lantern-7qd"]).len(), 1);
    }

    #[test]
    fn blocked_and_question_need_a_person() {
        let issues = sample("issues-v1", &["lantern-x81aa", "lantern-p02zz", "build-tip"]);
        let waiting = |reason, message| (State::Waiting, Some(reason), None, Some(message));
        let blocked = waiting(Reason::Blocked, "need a heap dump from staging");
        assert_eq!(declared(&issues["lantern-x81aa"]), blocked);
        let question = waiting(Reason::Question, "sort by name or by date?");
        assert_eq!(declared(&issues["lantern-p02zz"]), question);
        assert_eq!(issues.len(), 2);
    }

    #[test]
    fn a_torn_line_reports_no_completion() {
        let issues = sample("issues-torn", &["lantern-b1", "lantern-b2"]);
        assert_eq!(declared(&issues["lantern-b1"]).2, Some("Testing"));
        assert_eq!(issues.len(), 1);
    }

    #[test]
    fn an_export_that_is_not_one_object_a_line_is_named_and_not_taken_for_empty() {
        for (text, line) in [
            ("{\"id\": \"a\"}\r{\"id\": \"b\"}\r", 1),
            ("[{\"id\": \"a\"}]", 1),
            ("{\n  \"id\": \"a\"\n}\n", 2),
            ("{\"id\": \"b\",}\n{\"id\": \"a\", \"priority\": NaN}\n", 2),
        ] {
            let fault = export(text.as_bytes(), &["a"]).unwrap_err().message;
            assert!(fault.contains(&format!("line {line}, about a, is not one JSON")), "{fault}");
        }
    }

    #[test]
    fn a_phase_starts_its_comment_and_ends_at_a_dash_or_the_line() {
        let split = |text| phase(text).map(|(phase, note)| format!("{phase}|{note}"));
        assert_eq!(split("Phase: Clean-up - a - b").unwrap(), "Clean-up|a - b");
        assert_eq!(split("phase:Complete").unwrap(), "Complete|");
        assert_eq!(split("Phase: Complete — done").unwrap(), "Complete|done");
        assert_eq!(split("Phase: Complete\r\nTests - pass").unwrap(), "Complete|Tests - pass");
        assert_eq!(split("Next I will say Phase: Complete"), None);
        assert_eq!(split("Phase: "), None);
    }

    #[test]
    fn a_huge_issue_is_read_like_any_other() {
        let text = format!("Phase: Complete - {}", "log ".repeat(3 << 20));
        let huge = json!({"id": "a", "comments": [{"text": text}], "status": "closed"});
        let issues = export(format!("{huge}\n{{\"id\": \"b\"}}").as_bytes(), &["a", "b"]).unwrap();
        assert_eq!((declared(&issues["a"]).0, issues["a"].closed), (State::Done, true));
        assert_eq!(issues.len(), 2);
    }

    #[test]
    fn a_missing_export_is_empty_and_one_in_utf16_is_refused() {
        let mut issues = HashMap::new();
        read(&samples::path("none"), &HashSet::from(["a"]), &mut issues).unwrap();
        assert!(issues.is_empty());
        let fault = export(b"\xff\xfe{\0}\0", &["a"]).unwrap_err();
        assert!(fault.message.contains("issues.jsonl: is not UTF-8"));
    }
}

//! Claude Code's own files: the status that it keeps for each process, and its transcript.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::api::{Line, Native, OwnStatus, text_of};
use crate::agents::failure::failure;
use crate::model::{Basis, Evidence, Reason, Says, Time};
use crate::os;
use crate::os::{Links, Process, file, process};

pub struct Claude;

/// `sessions/<pid>.json`. It is no heartbeat, and it says `idle` after a failure too.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    session_id: String,
    cwd: String,
    status: String,
    waiting_for: Option<String>,
    status_updated_at: Option<i64>,
    job_id: Option<String>,
    parked_job_id: Option<String>,
}

impl Native for Claude {
    fn status_file(&self, folder: &Path, pid: u32) -> Option<PathBuf> {
        Some(folder.join(format!("sessions/{pid}.json")))
    }

    fn read_status(&self, folder: &Path, bytes: &[u8], written: Time) -> Option<OwnStatus> {
        let Status {
            session_id: id,
            cwd,
            status,
            waiting_for,
            status_updated_at,
            job_id,
            parked_job_id,
        } = serde_json::from_slice(bytes).ok()?;
        let at = status_updated_at.and_then(Time::from_timestamp_millis).unwrap_or(written);
        let item = |says, reason: Option<Reason>| {
            Some(Evidence::new(at, Basis::AgentFile, says).because(reason))
        };
        let evidence = match (status.as_str(), waiting_for.as_deref()) {
            ("idle", _) => item(Says::Resting, None),
            ("shell", _) => item(Says::Resting, Some(Reason::Background)),
            ("busy", _) => item(Says::Working, None),
            ("waiting", Some("permission prompt")) => item(Says::Asking, Some(Reason::Approval)),
            ("waiting", Some("input needed")) => item(Says::Asking, Some(Reason::Question)),
            ("waiting", _) => item(Says::Asking, Some(Reason::Dialog)),
            _ => None,
        };
        let project = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let transcript = is_id.then(|| folder.join(format!("projects/{project}/{id}.jsonl")));
        Some(OwnStatus {
            evidence,
            conversation: id,
            job: job_id,
            parked_job: parked_job_id,
            transcript,
        })
    }

    fn find_job(&self, folder: &Path, id: &str) -> Option<PathBuf> {
        let names = file::names(&folder.join("sessions")).ok()?;
        let pids = names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok());
        let job_of = |path: &Path| {
            serde_json::from_slice::<Status>(&file::read(path, Links::Follow).ok()??.0).ok()?.job_id
        };
        let mut paths = pids
            .filter(|&pid| process::pid_exists(pid))
            .filter_map(|pid| self.status_file(folder, pid));
        paths.find(|path| job_of(path).as_deref() == Some(id))
    }

    fn is_daemon(&self, process: &Process) -> bool {
        process.terminal.is_none()
            && process::arguments(process.id.pid)
                .windows(2)
                .take(3)
                .any(|pair| pair == ["daemon", "run"])
    }

    fn transcript_line(&self, record: &Value, item: &dyn Fn(Says) -> Evidence) -> Option<Line> {
        if ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|flag| record[flag] == true) {
            return None;
        }
        let content = &record["message"]["content"];
        let text = text_of(content);
        Some(match record["type"].as_str()? {
            "call-started" => item(Says::Answered).into(),
            "user" if text.starts_with("[Request interrupted") => {
                item(Says::Resting).because(Reason::Interrupted).into()
            }
            "user" if content[0]["type"] == "tool_result" => item(Says::Answered).into(),
            "user" if text.starts_with("<task-notification>") => item(Says::Working).into(),
            // Slash commands and what they print are logged as if a person had said them.
            "user"
                if ["<command-", "<local-command-", "<bash-", "/compact"]
                    .iter()
                    .any(|tag| text.starts_with(tag)) =>
            {
                return None;
            }
            "user" => item(Says::Prompted).saying(Some(&text)).into(),
            "assistant" if record["isApiErrorMessage"] == true => {
                let kind = failure(&format!("{} {}", record["error"], record["apiErrorStatus"]));
                item(Says::Failed).because(kind).saying(Some(&text)).into()
            }
            "assistant" if !text.is_empty() => {
                let ended = record["message"]["stop_reason"] == "end_turn";
                Line {
                    evidence: ended.then(|| item(Says::Finished).saying(Some(&text))),
                    reply: Some(text),
                }
            }
            _ => return None,
        })
    }

    fn subject_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        let (mark, subject) = title.split_once(' ')?;
        (!mark.is_ascii() && subject.trim() != "Claude Code").then_some(subject)
    }

    fn is_unattended(&self) -> bool {
        os::env("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|value| value == "0")
            || os::env("CLAUDE_CODE_ENTRYPOINT").is_some_and(|value| value.starts_with("sdk"))
    }
}

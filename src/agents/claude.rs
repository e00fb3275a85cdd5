//! Claude Code's own files: the status that it keeps for each process, and its transcript.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::payload::failure;
use super::transcript::{Line, text_of};
use crate::model::{Basis, Evidence, Reason, Says, Time};

/// `sessions/<pid>.json`. It is no heartbeat, and it says `idle` after a failure too.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub session_id: String,
    cwd: String,
    status: String,
    waiting_for: Option<String>,
    status_updated_at: Option<i64>,
}

pub fn status_path(config: &Path, pid: u32) -> PathBuf {
    config.join(format!("sessions/{pid}.json"))
}

impl Status {
    pub fn evidence(&self, written: Time) -> Vec<Evidence> {
        let time = |millis: Option<i64>| millis.and_then(Time::from_timestamp_millis);
        let item = |says| {
            Evidence::new(time(self.status_updated_at).unwrap_or(written), Basis::AgentFile, says)
        };
        let level = match (self.status.as_str(), self.waiting_for.as_deref()) {
            ("idle", _) => item(Says::Resting),
            ("shell", _) => item(Says::Resting).because(Reason::Background),
            ("busy", _) => item(Says::Working),
            ("waiting", Some("permission prompt")) => item(Says::Asking).because(Reason::Approval),
            ("waiting", Some("input needed")) => item(Says::Asking).because(Reason::Question),
            ("waiting", _) => item(Says::Asking).because(Reason::Dialog),
            _ => return Vec::new(),
        };
        vec![level]
    }

    /// Where the transcript is, unless the agent has since changed its folder.
    pub fn transcript(&self, config: &Path) -> Option<PathBuf> {
        let folder = self.cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let is_id = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let usable = !self.session_id.is_empty() && self.session_id.chars().all(is_id);
        usable.then(|| config.join(format!("projects/{folder}/{}.jsonl", self.session_id)))
    }
}

pub fn transcript_line(record: &Value, item: impl Fn(Says) -> Evidence) -> Option<Line> {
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

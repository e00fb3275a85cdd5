//! Codex at work: its shared daemon, the thread id in its title, and its transcript.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::config::ConfigToml;
use crate::agents::failure::failure;
use crate::agents::native::api::{Config, Line, Native};
use crate::model::{Evidence, Reason, Says, TurnMode};
use crate::os::{Process, file, process};

pub struct Codex;

impl Native for Codex {
    fn transcript_line(&self, record: &Value, item: &dyn Fn(Says) -> Evidence) -> Option<Line> {
        let event = Some(&record["payload"]).filter(|_| record["type"] == "event_msg")?;
        let reply = event["last_agent_message"].as_str();
        Some(match event["type"].as_str()? {
            "task_started" if event["turn_attribution"].is_object() => item(Says::Prompted).into(),
            // A compaction is a task too, but nobody's prompt began it.
            "task_started" => item(Says::Working).into(),
            "user_message" => item(Says::Prompted).saying(event["message"].as_str()).into(),
            "turn_aborted" => item(Says::Resting).because(Reason::Interrupted).into(),
            "task_complete" if event["error"].is_object() => {
                let kind = failure(&event["error"].to_string());
                item(Says::Failed).because(kind).saying(event["error"]["message"].as_str()).into()
            }
            // A compaction ends without a reply, and is no turn.
            "task_complete" if reply.is_none() => item(Says::Resting).into(),
            "task_complete" => Line {
                evidence: Some(item(Says::Finished).saying(reply)),
                reply: reply.map(String::from),
            },
            _ => return None,
        })
    }

    fn turn_mode(&self, record: &Value) -> Option<TurnMode> {
        let turn = Some(&record["payload"]).filter(|_| record["type"] == "turn_context")?;
        Some(TurnMode {
            plans: turn["collaboration_mode"]["mode"] == "plan",
            has_reviewer: turn["approvals_reviewer"].as_str().is_some_and(|who| who != "user"),
        })
    }

    /// It is filed under the local date at which the thread began.
    fn find_transcript(&self, config: &Path, thread: &str) -> Option<PathBuf> {
        let millis = i64::from_str_radix(thread.replace('-', "").get(..12)?, 16).ok()?;
        let began = chrono::DateTime::from_timestamp_millis(millis)?;
        let days = [0, -1, 1].map(|days| began.checked_add_signed(chrono::TimeDelta::days(days)));
        days.into_iter().flatten().find_map(|day| {
            let dir = config.join(day.format("sessions/%Y/%m/%d").to_string());
            let names = file::names(&dir).ok()?;
            names.into_iter().find(|name| name.contains(thread)).map(|name| dir.join(name))
        })
    }

    /// `setup` has Codex put it there.
    fn conversation_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        let is_id = |word: &&str| {
            word.len() >= 23 && word.split('-').map(str::len).take(4).eq([8, 4, 4, 4])
        };
        title.split(|c: char| !c.is_ascii_hexdigit() && c != '-').find(is_id)
    }

    fn is_daemon(&self, process: &Process) -> bool {
        let arguments = process::arguments(process.id.pid);
        ["app-server", "--managed-daemon"]
            .iter()
            .all(|word| arguments.iter().any(|own| own == word))
    }

    fn config(&self) -> Option<&'static dyn Config> {
        Some(&ConfigToml)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gives_the_start_of_its_thread_id() {
        let title = "⠼ Working | 01a2abae-9f63-7953-87db-06ae2...";
        assert_eq!(Codex.conversation_in(title), Some("01a2abae-9f63-7953-87db-06ae2"));
        assert_eq!(Codex.conversation_in("Fix deadbeef-cafe | shop"), None);
    }
}

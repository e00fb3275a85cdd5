//! What is particular to Codex: its shared daemon, the thread id in its title, its transcript.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::payload::failure;
use super::transcript::Line;
use crate::model::{Evidence, Reason, Says};

/// The daemon runs every pane's hooks and commands, with the first pane's environment.
pub fn is_daemon(arguments: &[String]) -> bool {
    ["app-server", "--managed-daemon"].iter().all(|word| arguments.iter().any(|own| own == word))
}

/// The start of the thread id that `setup` has Codex put in its title.
pub fn thread_in(title: &str) -> Option<&str> {
    let is_id =
        |word: &&str| word.len() >= 23 && word.split('-').map(str::len).take(4).eq([8, 4, 4, 4]);
    title.split(|c: char| !c.is_ascii_hexdigit() && c != '-').find(is_id)
}

/// A thread's transcript, which is filed under the local date at which it began.
pub fn find_transcript(config: &Path, thread: &str) -> Option<PathBuf> {
    let millis = i64::from_str_radix(thread.replace('-', "").get(..12)?, 16).ok()?;
    let began = chrono::DateTime::from_timestamp_millis(millis)?;
    let days = [0, -1, 1].map(|days| began.checked_add_signed(chrono::TimeDelta::days(days)));
    days.into_iter().flatten().find_map(|day| {
        let dir = config.join(day.format("sessions/%Y/%m/%d").to_string());
        let names = crate::os::file::names(&dir).ok()?;
        names.into_iter().find(|name| name.contains(thread)).map(|name| dir.join(name))
    })
}

pub fn transcript_line(record: &Value, item: impl Fn(Says) -> Evidence) -> Option<Line> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gives_the_start_of_its_thread_id() {
        let title = "⠼ Working | 01a2abae-9f63-7953-87db-06ae2...";
        assert_eq!(thread_in(title), Some("01a2abae-9f63-7953-87db-06ae2"));
        assert_eq!(thread_in("Fix deadbeef-cafe | shop"), None);
    }
}

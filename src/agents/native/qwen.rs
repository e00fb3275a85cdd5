//! Qwen Code's own files: its record of each process, which leads to the transcript, and the
//! transcript, which alone tells of a retry.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::api::{Line, Native, OwnStatus, text_of};
use crate::model::{Evidence, Reason, Says, Time, Usage};

pub struct Qwen;

impl Native for Qwen {
    fn status_file(&self, folder: &Path, pid: u32) -> Option<PathBuf> {
        Some(folder.join(format!("sessions/{pid}.json")))
    }

    fn read_status(&self, folder: &Path, bytes: &[u8], _: Time) -> Option<OwnStatus> {
        let record: Value = serde_json::from_slice(bytes).ok()?;
        let (id, cwd) = (record["sessionId"].as_str()?, record["cwd"].as_str()?);
        let project = cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let transcript = folder.join(format!("projects/{project}/chats/{id}.jsonl"));
        let transcript = (!id.contains('/')).then_some(transcript);
        Some(OwnStatus {
            evidence: None,
            conversation: id.into(),
            job: None,
            parked_job: None,
            transcript,
        })
    }

    fn note_usage(&self, record: &Value, usage: &mut Usage) {
        // Its own footer counts the prompt alone.
        if let Some(used) = record["usageMetadata"]["promptTokenCount"].as_u64() {
            (usage.used, usage.limit) = (Some(used), record["contextWindowSize"].as_u64());
            usage.model = record["model"].as_str().map(String::from);
        } else if record["subtype"] == "chat_compression" {
            usage.used = record["systemPayload"]["info"]["newTokenCount"].as_u64();
        }
    }

    fn transcript_line(&self, record: &Value, item: &dyn Fn(Says) -> Evidence) -> Option<Line> {
        let (parts, payload) = (&record["message"]["parts"], &record["systemPayload"]);
        if record["type"] == "assistant" {
            let parts = parts.as_array()?;
            let goes_on = parts.iter().any(|part| part["functionCall"].is_object());
            let said = parts.iter().filter(|part| part["thought"] != true).cloned().collect();
            // A reply that was interrupted is logged in the same way, so this is no proper end.
            let evidence = (!goes_on).then(|| item(Says::Resting));
            return Some(Line { evidence, reply: Some(text_of(&said)).filter(|s| !s.is_empty()) });
        }
        // No hook follows a compression that gained nothing.
        if payload["outputHistoryItems"][0]["type"] == "compression" {
            return Some(item(Says::Resting).into());
        }
        // Requests on the side, as for its memory or a suggestion, have ids of other forms.
        let request = &payload["uiEvent"];
        request["prompt_id"].as_str().filter(|id| id.contains("########"))?;
        let is_final = matches!(request["status_code"].as_u64(), Some(400..429));
        match request["event.name"].as_str()? {
            // No hook tells that a failed turn has been tried again.
            "qwen-code.api_response" => Some(item(Says::Working).into()),
            "qwen-code.api_error" if !is_final => {
                let retry = item(Says::Working).because(Reason::Retrying);
                Some(retry.saying(request["error_message"].as_str()).into())
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_compression_shrinks_the_context_and_keeps_its_limit() {
        let mut usage = Usage::default();
        let tokens = json!({"promptTokenCount": 900, "totalTokenCount": 950});
        Qwen.note_usage(&json!({"usageMetadata": tokens, "contextWindowSize": 1000}), &mut usage);
        assert_eq!((usage.used, usage.limit), (Some(900), Some(1000)));
        let payload = json!({"info": {"newTokenCount": 200}});
        let line = json!({"subtype": "chat_compression", "systemPayload": payload});
        Qwen.note_usage(&line, &mut usage);
        assert_eq!((usage.used, usage.limit), (Some(200), Some(1000)));
    }
}

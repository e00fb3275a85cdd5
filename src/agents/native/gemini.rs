//! Gemini CLI's transcript, which alone tells of Escape, a denial or a failed request.

use serde_json::Value;

use super::api::{Line, Native, text_of};
use crate::agents::failure::failure;
use crate::model::{Evidence, Reason, Says, Usage};

pub struct Gemini;

impl Native for Gemini {
    fn transcript_line(&self, record: &Value, item: &dyn Fn(Says) -> Evidence) -> Option<Line> {
        let text = text_of(&record["content"]);
        Some(match record["type"].as_str()? {
            "info" if text.starts_with("Request cancelled") => {
                item(Says::Resting).because(Reason::Interrupted).into()
            }
            "error" if text.contains("API Error") => {
                item(Says::Failed).because(failure(&text)).saying(Some(&text)).into()
            }
            "gemini" if !text.is_empty() => Line { evidence: None, reply: Some(text) },
            _ => return None,
        })
    }

    fn note_usage(&self, record: &Value, usage: &mut Usage) {
        if let Some(used) = record["tokens"]["total"].as_u64() {
            (usage.used, usage.model) = (Some(used), record["model"].as_str().map(String::from));
        }
    }

    fn tool_for<'a>(&self, input: &'a Value) -> Option<&'a str> {
        match input["type"].as_str() {
            Some("exec") => Some("Shell"),
            Some("ask_user") => Some("ask_user"),
            _ => input["title"].as_str(),
        }
    }
}

//! Gemini CLI's transcript, which alone tells of Escape, a denial or a failed request.

use serde_json::Value;

use super::payload::failure;
use super::transcript::{Line, text_of};
use crate::model::{Evidence, Reason, Says};

pub fn transcript_line(record: &Value, item: impl Fn(Says) -> Evidence) -> Option<Line> {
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

//! Gemini CLI's transcript, which alone tells of Escape, a denial or a failed request.

use serde_json::Value;

use super::payload::failure;
use super::transcript::{Line, text_of};
use crate::model::clue::{Clue, Says};
use crate::model::state::Reason;

pub fn transcript_line(record: &Value, clue: impl Fn(Says) -> Clue) -> Option<Line> {
    let text = text_of(&record["content"]);
    Some(match record["type"].as_str()? {
        "info" if text.starts_with("Request cancelled") => {
            clue(Says::Resting).because(Reason::Interrupted).into()
        }
        "error" if text.contains("API Error") => {
            clue(Says::Failed).because(failure(&text)).saying(Some(&text)).into()
        }
        "gemini" if !text.is_empty() => Line { clue: None, reply: Some(text) },
        _ => return None,
    })
}

//! What a hook tells its agent, in the form that the agent takes.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::hooks::{AnswerFormat, HookEvent};
use super::payload::Payload;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct HookAnswer {
    /// A file to watch, which belfry writes when there is mail.
    pub watch: Option<PathBuf>,
    /// Text to add to the turn.
    pub context: Option<String>,
    /// Text to start a turn with.
    pub wake: Option<String>,
}

pub enum Printed {
    Json(Value),
    /// On standard error with status 2, which alone makes the agent start a turn with it.
    WakeUp(String),
}

impl HookAnswer {
    pub fn printed(self, payload: &Payload) -> Printed {
        let hooks = &payload.profile.hooks;
        if hooks.answer == AnswerFormat::Plain {
            return Printed::Json(json!(self));
        }
        if hooks.answer == AnswerFormat::TopLevel {
            let Self { watch, context, wake } = self;
            let watch = watch.as_ref().map(|path| path.to_string_lossy());
            return Printed::Json(
                json!({"watch": watch, "additionalContext": context, "wake": wake}),
            );
        }
        if let Some(text) = self.wake {
            return Printed::WakeUp(text);
        }
        if payload.event == HookEvent::Stop && payload.profile.must_block() {
            return Printed::Json(json!({"decision": "block", "reason": self.context}));
        }
        let mut output = json!({"hookEventName": payload.name});
        if let Some(context) = self.context {
            output["additionalContext"] = json!(context);
        }
        if let Some(path) = self.watch {
            output["watchPaths"] = json!([path.to_string_lossy()]);
        }
        Printed::Json(json!({"hookSpecificOutput": output}))
    }
}

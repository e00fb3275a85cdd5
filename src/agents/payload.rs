//! Reads what an agent CLI gives its hook.
//!
//! Claude Code and Codex share their event names, belfry's plugin for opencode uses the same
//! ones, and Gemini CLI has others for the same things.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::model::request::Subject;
use crate::model::{Basis, Evidence, Reason, Says, Time};

/// Fields are kept as they come, so that one of an unexpected type costs only itself. Those
/// not named here, such as a tool's whole output, are skipped without being stored.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: String,
    pub session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<String>,
    pub file_path: Option<PathBuf>,
    agent_id: Value,
    source: Value,
    trigger: Value,
    status: Value,
    error: Value,
    prompt: Value,
    tool_name: Value,
    tool_input: Value,
    notification_type: Value,
    details: Value,
    last_assistant_message: Value,
    prompt_response: Value,
    background_tasks: Value,
    stop_hook_active: Value,
}

/// The points in a conversation that belfry tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEvent {
    Start,
    End,
    Prompt,
    BeforeTool,
    Request,
    /// A request was answered, and its tool has yet to finish.
    Answer,
    AfterTool,
    Stop,
    Failure,
    Interrupt,
    SubagentStart,
    SubagentStop,
    BeforeCompaction,
    AfterCompaction,
    ModelRequest,
    NewFolder,
    /// belfry has rung for the agent to fetch its mail.
    Doorbell,
    /// The agent could not take the mail that it fetched.
    Refusal,
}

impl Payload {
    pub fn event(&self) -> Option<HookEvent> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => HookEvent::Start,
            "SessionEnd" => HookEvent::End,
            "UserPromptSubmit" | "BeforeAgent" => HookEvent::Prompt,
            "PreToolUse" | "BeforeTool" => HookEvent::BeforeTool,
            "PermissionRequest" => HookEvent::Request,
            "Notification" if self.notification_type == "ToolPermission" => HookEvent::Request,
            "PermissionAnswer" | "PermissionDenied" => HookEvent::Answer,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => HookEvent::AfterTool,
            "Stop" | "AfterAgent" => HookEvent::Stop,
            "StopFailure" => HookEvent::Failure,
            "Interrupt" => HookEvent::Interrupt,
            "SubagentStart" => HookEvent::SubagentStart,
            "SubagentStop" => HookEvent::SubagentStop,
            "PreCompact" => HookEvent::BeforeCompaction,
            "PostCompact" => HookEvent::AfterCompaction,
            "PostModelRequest" => HookEvent::ModelRequest,
            "CwdChanged" => HookEvent::NewFolder,
            "FileChanged" => HookEvent::Doorbell,
            "MailRefused" => HookEvent::Refusal,
            _ => return None,
        })
    }

    /// What the event says of the agent's state, if anything.
    pub fn evidence(&self, at: Time) -> Option<Evidence> {
        let item = |says| Evidence {
            subagent: self.subagent().map(String::from),
            ..Evidence::new(at, Basis::Hook, says)
        };
        let tool = self.tool();
        let is_question = self.details["type"] == "ask_user"
            || ["AskUserQuestion", "request_user_input", "question"]
                .iter()
                .any(|name| self.tool_name == *name);
        Some(match self.event()? {
            HookEvent::Start if self.source == "compact" => return None,
            HookEvent::Start => item(Says::Opened),
            HookEvent::End => item(Says::Closed),
            HookEvent::Prompt if self.prompt().starts_with("/compact") => {
                item(Says::Working).because(Reason::Compacting)
            }
            // What a finished background task reports is the same work going on.
            HookEvent::Prompt if self.is_notification() => item(Says::Working),
            HookEvent::Prompt => item(Says::Prompted).saying(Some(self.prompt())),
            // Codex asks its questions without a request event.
            HookEvent::BeforeTool if self.tool_name == "request_user_input" => {
                item(Says::Asking).because(Reason::Question).saying(tool.as_deref())
            }
            HookEvent::BeforeTool | HookEvent::SubagentStart => {
                item(Says::Working).saying(tool.as_deref())
            }
            HookEvent::Request if is_question => {
                item(Says::Asking).because(Reason::Question).saying(tool.as_deref())
            }
            HookEvent::Request => Evidence {
                subject: Some(Box::new(self.subject())),
                ..item(Says::Asking).because(Reason::Approval).saying(tool.as_deref())
            },
            HookEvent::Answer | HookEvent::AfterTool => item(Says::Answered),
            HookEvent::Stop if self.has_background("subagent") => {
                item(Says::Working).because(Reason::Background).saying(self.reply())
            }
            HookEvent::Stop => {
                let reason = self.has_background("").then_some(Reason::Background);
                item(Says::Finished).because(reason).saying(self.reply())
            }
            HookEvent::Failure => item(Says::Failed)
                .because(failure(&self.error.to_string()))
                .saying(self.reply().or(self.error.as_str())),
            HookEvent::Interrupt => item(Says::Resting).because(Reason::Interrupted),
            HookEvent::BeforeCompaction => item(Says::Working).because(Reason::Compacting),
            HookEvent::AfterCompaction if self.trigger == "manual" => item(Says::Resting),
            HookEvent::AfterCompaction => item(Says::Working),
            // A request that failed may be tried again; if not, the transcript has the last word.
            HookEvent::ModelRequest if self.status == "failed" => {
                item(Says::Working).because(Reason::Retrying).saying(self.error.as_str())
            }
            _ => return None,
        })
    }

    pub fn subagent(&self) -> Option<&str> {
        self.agent_id.as_str().filter(|id| !id.is_empty())
    }

    pub fn prompt(&self) -> &str {
        self.prompt.as_str().unwrap_or_default().trim_start()
    }

    /// The prompt comes from Claude Code itself, not from a person.
    pub fn is_notification(&self) -> bool {
        self.prompt().starts_with("<task-notification>")
    }

    pub fn reply(&self) -> Option<&str> {
        let reply = self.last_assistant_message.as_str().or(self.prompt_response.as_str())?.trim();
        (!reply.is_empty() && reply != "[no response text]").then_some(reply)
    }

    /// A hook has already kept this turn from ending.
    pub fn was_prolonged(&self) -> bool {
        self.stop_hook_active == true
    }

    /// Whether a task whose type holds this word is still running.
    pub fn has_background(&self, kind: &str) -> bool {
        let mut tasks = self.background_tasks.as_array().into_iter().flatten();
        let is_over = |task: &Value| {
            ["completed", "failed", "killed"].iter().any(|end| task["status"] == *end)
        };
        tasks.any(|task| !is_over(task) && task["type"].as_str().unwrap_or_default().contains(kind))
    }

    /// It has a list of background tasks, as only Claude Code's do, and none is running.
    pub fn lists_no_task(&self) -> bool {
        self.background_tasks.is_array() && !self.has_background("")
    }

    fn subject(&self) -> Subject {
        let input = if self.details.is_object() { &self.details } else { &self.tool_input };
        let shell = (self.details["type"] == "exec").then_some("Shell");
        let tool = self.tool_name.as_str().or(shell).or(self.details["title"].as_str());
        super::asked::subject(tool.unwrap_or_default(), input, self.cwd.as_deref())
    }

    /// Such as `Bash: cargo publish`.
    fn tool(&self) -> Option<String> {
        let input = if self.details.is_object() { &self.details } else { &self.tool_input };
        if let Some(question) = input["questions"][0]["question"].as_str() {
            return Some(question.into());
        }
        // Its title, "Ask User", is the same for every question.
        if self.details["type"] == "ask_user" {
            return None;
        }
        let shell = (self.details["type"] == "exec").then_some("Shell");
        let name = self.tool_name.as_str().or(shell).or(self.details["title"].as_str())?;
        let subjects = [
            "command",
            "file_path",
            "filePath",
            "fileName",
            "path",
            "url",
            "pattern",
            "query",
            "description",
        ];
        Some(match subjects.iter().find_map(|key| input[key].as_str()) {
            Some(subject) => format!("{name}: {}", crate::model::text::prefix(subject, 1024)),
            None => name.into(),
        })
    }
}

/// The kind of an API failure, from whatever names or describes it.
pub fn failure(text: &str) -> Reason {
    let text = text.to_ascii_lowercase();
    let has_code =
        |code: &str| text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == code);
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if has_code("429") || has(&["rate_limit", "rate limit", "usage_limit", "usage limit", "quota"])
    {
        Reason::RateLimit
    } else if has_code("401")
        || has_code("403")
        || has(&["authentication", "unauthorized", "autherror", "billing"])
    {
        Reason::Auth
    } else {
        Reason::Api
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::time::at;

    fn item(payload: Value) -> Option<Evidence> {
        serde_json::from_value::<Payload>(payload).unwrap().evidence(at(0))
    }

    #[test]
    fn a_request_says_what_is_asked() {
        let input = json!({"command": "cargo\npublish", "description": "Release"});
        let asked = item(
            json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": input}),
        );
        assert_eq!(asked.unwrap().text.as_deref(), Some("Bash: cargo publish"));
    }

    #[test]
    fn only_a_running_subagent_keeps_a_stopped_turn_at_work() {
        let stop = |tasks| {
            item(json!({"hook_event_name": "Stop", "background_tasks": tasks}))
                .map(|c| (c.says, c.reason))
        };
        assert_eq!(
            stop(json!([{"type": "subagent"}])),
            Some((Says::Working, Some(Reason::Background)))
        );
        assert_eq!(
            stop(json!([{"type": "shell"}])),
            Some((Says::Finished, Some(Reason::Background)))
        );
        assert_eq!(
            stop(json!([{"type": "subagent", "status": "completed"}])),
            Some((Says::Finished, None))
        );
        assert_eq!(stop(Value::Null), Some((Says::Finished, None)));
    }

    #[test]
    fn failures_are_told_apart_by_name_or_status() {
        let kinds = ["rate_limit", "status: 429", "authentication_failed", "request 14290 broke"]
            .map(failure);
        assert_eq!(kinds, [Reason::RateLimit, Reason::RateLimit, Reason::Auth, Reason::Api]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_field_of_any_type_leaves_the_event_readable(
            key in "prompt|tool_input|tool_name|details|error|agent_id|background_tasks|last_assistant_message",
            value in r#"null|7|true|"\\u001b\[31m"|\[1,\{"type":3\}\]|\{"questions":\[2\],"command":\{\}\}"#,
            name in "Stop|StopFailure|UserPromptSubmit|PreToolUse|PermissionRequest",
        ) {
            let value: Value = serde_json::from_str(&value).unwrap();
            let found = item(json!({"hook_event_name": name, key: value})).unwrap();
            prop_assert!(!found.text.unwrap_or_default().contains('\x1b'));
        }
    }
}

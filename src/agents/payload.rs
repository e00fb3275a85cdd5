//! Reads what an agent CLI gives its hook.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::asked;
use super::failure::failure;
use super::hooks::{HookEvent, at_path};
use super::profile::Profile;
use crate::model::{Basis, Evidence, Reason, Says, Time, Usage};
use crate::os::{Process, file};

/// Only the fields that are asked for are parsed, so a tool's whole output costs nothing, and a
/// field of an unexpected type costs only itself.
pub struct Payload<'a> {
    pub profile: &'a Profile,
    /// The CLI's own name for the event, and what it means.
    pub name: String,
    pub event: HookEvent,
    pub conversation: String,
    fields: HashMap<String, &'a RawValue>,
    prompt: String,
    reply: String,
    subagent: String,
}

impl<'a> Payload<'a> {
    /// `None` unless it is an event that belfry knows, in some conversation.
    pub fn parse(profile: &'a Profile, json: &'a str) -> Option<Self> {
        let fields = serde_json::from_str(json).ok()?;
        let text = |name| field::<String>(profile, &fields, name).unwrap_or_default();
        let (name, conversation) = (text("hook_event_name"), text("session_id"));
        let rule = profile.hooks.rule(&name);
        let event = rule.and_then(|rule| rule.means).or_else(|| HookEvent::named(&name))?;
        let holds = |(path, wanted): (&String, &Value)| {
            field(profile, &fields, path).as_ref() == Some(wanted)
        };
        let counts = !conversation.is_empty()
            && rule
                .is_none_or(|rule| rule.when.iter().all(holds) && !rule.unless.iter().any(holds));
        let [prompt, reply, subagent] = ["prompt", "last_assistant_message", "agent_id"].map(text);
        // A subagent that names only itself would pass for a new conversation in its parent's pane.
        (counts && subagent != conversation).then_some(Self {
            profile,
            name,
            event,
            conversation,
            fields,
            prompt,
            reply,
            subagent,
        })
    }

    /// A field, by its usual name.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        field(self.profile, &self.fields, name)
    }

    fn value(&self, name: &str) -> Value {
        self.get(name).unwrap_or_default()
    }

    /// What the event says of the agent's state, if anything.
    pub fn evidence(&self, at: Time) -> Option<Evidence> {
        let (call, error) = (LazyCell::new(|| self.tool_call()), self.value("error"));
        let is_call = matches!(self.event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
        let item = |says| Evidence {
            subagent: self.subagent().map(String::from),
            questions: if is_call && call.is_question {
                asked::questions(&call.input)
            } else {
                Vec::new()
            },
            ..Evidence::new(at, Basis::Hook, says)
        };
        let tool = || call.describe();
        Some(match self.event {
            HookEvent::SessionStart if self.value("source") == "compact" => return None,
            HookEvent::SessionStart => item(Says::Opened),
            HookEvent::SessionEnd => item(Says::Closed),
            HookEvent::UserPromptSubmit if self.prompt().starts_with("/compact") => {
                item(Says::Working).because(Reason::Compacting)
            }
            // What a finished background task reports is the same work going on.
            HookEvent::UserPromptSubmit if self.is_notification() => item(Says::Working),
            HookEvent::UserPromptSubmit => item(Says::Prompted).saying(Some(self.prompt())),
            HookEvent::PreToolUse
                if self.profile.hooks.asks_without_request && call.is_question =>
            {
                item(Says::Asking).because(Reason::Question).saying(tool().as_deref())
            }
            HookEvent::PreToolUse | HookEvent::SubagentStart => {
                item(Says::Working).saying(tool().as_deref())
            }
            HookEvent::PermissionRequest if call.is_question => {
                item(Says::Asking).because(Reason::Question).saying(tool().as_deref())
            }
            HookEvent::PermissionRequest => Evidence {
                subject: Some(Box::new(asked::subject(
                    &call.tool,
                    &call.input,
                    self.get::<String>("cwd").as_deref(),
                ))),
                ..item(Says::Asking).because(Reason::Approval).saying(tool().as_deref())
            },
            HookEvent::PermissionAnswer
            | HookEvent::PostToolUse
            | HookEvent::PostToolUseFailure => item(Says::Answered),
            HookEvent::Stop if self.goes_on() => {
                item(Says::Working).because(Reason::Background).saying(self.reply())
            }
            HookEvent::Stop => {
                let reason = self.has_background("").then_some(Reason::Background);
                item(Says::Finished).because(reason).saying(self.reply())
            }
            HookEvent::StopFailure => {
                item(Says::Failed).because(self.failure()).saying(self.reply().or(error.as_str()))
            }
            HookEvent::Interrupt => item(Says::Resting).because(Reason::Interrupted),
            HookEvent::PreCompact => item(Says::Working).because(Reason::Compacting),
            HookEvent::PostCompact if self.value("trigger") == "manual" => item(Says::Resting),
            HookEvent::PostCompact => item(Says::Working),
            // A request that failed may be tried again; if not, the transcript has the last word.
            HookEvent::PostModelRequest if self.value("status") == "failed" => {
                item(Says::Working).because(Reason::Retrying).saying(error.as_str())
            }
            _ => return None,
        })
    }

    pub fn usage(&self) -> Usage {
        let model = self.get::<String>("model").map(|model| crate::model::text::summary(&model));
        Usage {
            model,
            used: self.get("context_used"),
            limit: self.get("context_limit"),
            cost: self.get("cost"),
            resets_at: self.get("resets_at").and_then(Time::from_timestamp_secs),
        }
    }

    /// Whether the person has left the conversation. A CLI that is sent a signal gives `other` as
    /// its reason, or has lost its terminal.
    pub fn is_quit(&self) -> bool {
        let has_terminal = |own: Process| own.ancestors().any(|above| above.terminal.is_some());
        self.event == HookEvent::SessionEnd
            && self.value("reason") != "other"
            && Process::current().is_some_and(has_terminal)
    }

    pub fn failure(&self) -> Reason {
        failure(&self.value("error").to_string())
    }

    /// It is about work that the CLI does on the side, with a model that is not the conversation's.
    pub fn is_aside(&self) -> bool {
        let mark = || self.get::<String>(self.profile.hooks.rule(&self.name)?.logged.as_ref()?);
        let logged = || file::tail(&self.get::<PathBuf>("transcript_path")?).ok();
        mark().is_some_and(|mark| logged().is_none_or(|text| !text.contains(&format!("{mark:?}"))))
    }

    pub fn subagent(&self) -> Option<&str> {
        Some(self.subagent.as_str()).filter(|id| !id.is_empty())
    }

    pub fn prompt(&self) -> &str {
        self.prompt.trim_start()
    }

    /// The prompt comes from the CLI itself, not from a person.
    pub fn is_notification(&self) -> bool {
        self.profile.hooks.own_prompt.as_ref().is_some_and(|mark| self.prompt().starts_with(mark))
    }

    pub fn reply(&self) -> Option<&str> {
        Some(self.reply.trim()).filter(|&reply| {
            !reply.is_empty() && Some(reply) != self.profile.hooks.no_reply.as_deref()
        })
    }

    /// A hook has already kept this turn from ending.
    pub fn was_prolonged(&self) -> bool {
        self.value("stop_hook_active") == true
    }

    /// Whether a task whose type holds this word is still running.
    fn has_background(&self, kind: &str) -> bool {
        let tasks = self.value("background_tasks");
        let mut tasks = tasks.as_array().into_iter().flatten();
        let is_over = |task: &Value| {
            ["completed", "failed", "killed", "cancelled"].iter().any(|end| task["status"] == *end)
        };
        // Qwen Code lists only subagents, each with a type of agent and none of task.
        let is_kind = |task: &Value| {
            let implied = task["agent_type"].is_string().then_some("subagent");
            task["type"].as_str().or(implied).unwrap_or_default().contains(kind)
        };
        tasks.any(|task| !is_over(task) && is_kind(task))
    }

    /// Whether the turn will go on once its tasks report. A teammate is listed as running even at
    /// rest, so only its own events count.
    pub fn goes_on(&self) -> bool {
        self.has_background("subagent") || self.has_background("workflow")
    }

    /// It has a list of background tasks, and none is running.
    pub fn lists_no_task(&self) -> bool {
        self.value("background_tasks").is_array() && !self.has_background("")
    }

    fn tool_call(&self) -> ToolCall {
        let input = self.value("tool_input");
        let tool =
            self.get("tool_name").or_else(|| Some(self.profile.native().tool_for(&input)?.into()));
        let tool = tool.unwrap_or_default();
        ToolCall { is_question: self.profile.hooks.question_tools.contains(&tool), tool, input }
    }
}

/// Looks under the usual name first, and then where the profile says.
fn field<T: DeserializeOwned>(
    profile: &Profile,
    fields: &HashMap<String, &RawValue>,
    name: &str,
) -> Option<T> {
    let at = |path: &str| match path.split_once('.') {
        None => serde_json::from_str(fields.get(path)?.get()).ok(),
        Some((first, rest)) => {
            T::deserialize(at_path(&serde_json::from_str(fields.get(first)?.get()).ok()?, rest))
                .ok()
        }
    };
    at(name).or_else(|| at(profile.hooks.fields.get(name)?))
}

struct ToolCall {
    tool: String,
    input: Value,
    is_question: bool,
}

impl ToolCall {
    /// Such as `Bash: cargo publish`. A question is its own words, or nothing.
    fn describe(&self) -> Option<String> {
        let (name, input) = (&self.tool, &self.input);
        let question = input["questions"][0]["question"].as_str();
        let question = question.or(input["question"].as_str().filter(|_| self.is_question));
        if question.is_some() || self.is_question || name.is_empty() {
            return question.map(String::from);
        }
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

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::agents::profiles::Profiles;
    use crate::model::time::at;

    fn item(payload: Value) -> Option<Evidence> {
        let mut payload = payload;
        payload["session_id"] = json!("c");
        let profile = Profiles::load(Path::new("/nonexistent")).0;
        Payload::parse(profile.get("claude").unwrap(), &payload.to_string())?.evidence(at(0))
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

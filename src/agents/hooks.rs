//! The `[hooks]` table of a profile: how to install a CLI's hooks, and what they mean.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::release::Release;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    /// The JSON file that takes them, from the CLI's folder.
    pub file: String,
    /// For a CLI that takes a plugin there in place of hooks: which of `plugins/` it is.
    pub plugin: Option<String>,
    /// Where the plugin goes instead, for a CLI that needs both it and hooks.
    pub plugin_file: Option<String>,
    /// Another CLI runs these hooks too, and sets one of these variables when it does.
    pub foreign_variables: Vec<String>,
    /// What the CLI reads in that file beside strict JSON.
    pub file_allows: Vec<Leniency>,
    /// The settings files that the CLI reads, the highest in rank first: an administrator's, and
    /// then the others.
    pub managed: Vec<String>,
    pub layers: Vec<String>,
    /// Settings that turn all hooks off, and a list that turns some off by name.
    pub off_when: Map<String, Value>,
    pub off_list: Option<String>,
    pub off_when_managed: Map<String, Value>,
    /// Flags and variables that turn all hooks off.
    pub off_switches: Vec<String>,
    pub sandbox: Option<Sandbox>,
    /// Removing a hook must not move those after it.
    pub keep_positions: bool,
    /// Fields for each handler, beside its type and command.
    pub handler: Map<String, Value>,
    #[serde(deserialize_with = "in_order")]
    pub events: Vec<(String, EventRule)>,
    /// For a field that a payload lacks under its usual name, the path at which it is instead.
    #[serde(deserialize_with = "known_fields")]
    pub fields: BTreeMap<String, String>,
    pub answer: AnswerFormat,
    /// How many bytes of mail reach the model whole.
    max_context: Option<usize>,
    pub at_turn_end: AtTurnEnd,
    /// Releases before this one can only block there.
    pub blocks_before: Release,
    /// It gives its model `&lt;` and `&gt;` for the angle brackets in what a hook adds.
    pub escapes_brackets: bool,
    /// It ignores what a hook adds at the start of a conversation.
    pub no_context_at_start: bool,
    /// It announces a conversation only as its first turn begins, and never that it has left one.
    pub starts_with_prompt: bool,
    /// It announces the conversation again after a compaction.
    pub starts_after_compaction: bool,
    /// Begins the prompts that it gives itself.
    pub own_prompt: Option<String>,
    /// Stands for an empty reply.
    pub no_reply: Option<String>,
    /// The tools by which it asks the person a question, and whether no request announces them.
    pub question_tools: Vec<String>,
    pub asks_without_request: bool,
}

/// Where a sandbox for its commands is set up, as dotted paths.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sandbox {
    pub on: String,
    /// The lists of folders that it may write, and may not.
    pub allow: String,
    #[serde(default)]
    pub deny: String,
    #[serde(default)]
    pub since: Release,
}

/// The fields of a payload that are read, by their usual names.
const FIELDS: &str = "hook_event_name session_id transcript_path cwd file_path agent_id source \
    trigger status error prompt tool_name tool_input last_assistant_message background_tasks \
    stop_hook_active model context_used context_limit cost resets_at";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventRule {
    /// The first release that has it.
    pub since: Release,
    /// Needed unless it has its usual name.
    pub means: Option<HookEvent>,
    /// It counts only if the payload has these fields.
    pub when: Map<String, Value>,
    /// It does not count if the payload has any of these.
    pub unless: Map<String, Value>,
    /// It counts only if the transcript holds the text of this field, or if it is a subagent's.
    pub logged: Option<String>,
    pub handler: Map<String, Value>,
}

/// The points in a conversation that belfry tells apart, under the names that most CLIs use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum HookEvent {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    /// A request was answered, and its tool has yet to finish.
    #[serde(alias = "PermissionDenied")]
    PermissionAnswer,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    StopFailure,
    Interrupt,
    SubagentStart,
    SubagentStop,
    PreCompact,
    PostCompact,
    PostModelRequest,
    CwdChanged,
    /// belfry has rung the doorbell, for the agent to fetch its mail.
    FileChanged,
    /// The agent could not take the mail that it fetched.
    MailRefused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Leniency {
    ByteOrderMark,
    Comments,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AnswerFormat {
    #[default]
    HookSpecificOutput,
    /// `{"watch", "context", "wake"}`, for a plugin.
    Plain,
    /// The same with `additionalContext` for `context`, which a plugin and a hook can both read.
    TopLevel,
}

/// How the hook at the end of a turn makes it go on with mail, if it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AtTurnEnd {
    #[default]
    Nothing,
    Context,
    Block,
}

impl Hooks {
    pub fn max_context(&self) -> usize {
        self.max_context.unwrap_or(9000)
    }

    /// Whether this file of the CLI's is the plugin.
    pub fn is_plugin(&self, path: &Path) -> bool {
        self.plugin.is_some() && self.plugin_file.as_ref().is_none_or(|file| path.ends_with(file))
    }

    pub fn rule(&self, event: &str) -> Option<&EventRule> {
        self.events.iter().find(|(name, _)| name == event).map(|(_, rule)| rule)
    }
}

impl HookEvent {
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(Value::from(name)).ok()
    }
}

/// The value at a path such as `a.b`, or null.
pub fn at_path<'a>(json: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(json, |value, key| &value[key])
}

/// Events are installed in the order in which they are written.
fn in_order<'de, D: Deserializer<'de>>(table: D) -> Result<Vec<(String, EventRule)>, D::Error> {
    let check = |(name, rule): (String, EventRule)| match rule.means.or(HookEvent::named(&name)) {
        Some(_) => Ok((name, rule)),
        None => Err(D::Error::custom(format!("{name} is no usual event, so it needs `means`"))),
    };
    indexmap::IndexMap::<String, EventRule>::deserialize(table)?.into_iter().map(check).collect()
}

fn known_fields<'de, D: Deserializer<'de>>(table: D) -> Result<BTreeMap<String, String>, D::Error> {
    let fields = BTreeMap::<String, String>::deserialize(table)?;
    match fields.keys().find(|&name| !FIELDS.split(' ').any(|known| known == name)) {
        Some(name) => {
            Err(D::Error::custom(format!("unknown field `{name}`, expected one of: {FIELDS}")))
        }
        None => Ok(fields),
    }
}

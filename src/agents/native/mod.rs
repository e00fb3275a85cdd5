//! What a profile cannot say about an agent CLI. Most need nothing here.

mod api;
mod claude;
mod cline;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod qwen;

pub use self::api::{Examined, Handler, Native, OwnStatus, Wiring};

struct Plain;

impl Native for Plain {}

pub const ALL: &[(&str, &dyn Native)] = &[
    ("claude", &claude::Claude),
    ("cline", &cline::Cline),
    ("codex", &codex::Codex),
    ("copilot", &copilot::Copilot),
    ("gemini", &gemini::Gemini),
    ("kilo", &opencode::Opencode),
    ("opencode", &opencode::Opencode),
    ("qwen", &qwen::Qwen),
];

pub fn of(kind: &str) -> &'static dyn Native {
    ALL.iter().find(|(own, _)| *own == kind).map_or(&Plain, |(_, native)| *native)
}

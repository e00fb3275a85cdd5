//! What a profile cannot say about an agent CLI. Most need nothing here.

mod api;
mod claude;
mod cline;
mod codex;
mod gemini;
mod opencode;

pub use self::api::{Examined, Handler, Native, OwnStatus, Wiring};

struct Plain;

impl Native for Plain {}

pub const ALL: [(&str, &dyn Native); 5] = [
    ("claude", &claude::Claude),
    ("cline", &cline::Cline),
    ("codex", &codex::Codex),
    ("gemini", &gemini::Gemini),
    ("opencode", &opencode::Opencode),
];

pub fn of(kind: &str) -> &'static dyn Native {
    ALL.iter().find(|(own, _)| *own == kind).map_or(&Plain, |(_, native)| *native)
}

//! The CLIs: how each is pointed at the mock, and what a person sees and presses in it.

pub mod claude;
pub mod cline;
pub mod codex;
pub mod copilot;
pub mod gemini;
pub mod kilo;
pub mod opencode;
pub mod pi;
pub mod qwen;

use crate::support::TestFleet;

type Variables = Vec<(&'static str, String)>;

pub struct Cli {
    pub kind: &'static str,
    pub package: &'static str,
    /// The mock's name for the API that it speaks.
    pub api: &'static str,
    pub command: &'static str,
    /// Writes its settings for a model at this URL.
    pub configure: fn(&TestFleet, &str) -> Variables,
    /// On the screen once it takes a prompt.
    pub ready: &'static str,
    /// On the screen while it asks for approval.
    pub dialog: &'static str,
    pub approve: &'static str,
    /// What belfry calls its shell tool.
    pub shell: &'static str,
    pub clear: &'static str,
    pub compact: &'static str,
    /// On the screen after that.
    pub compacted: &'static str,
    pub exit: &'static str,
}

fn switched_on(names: &[&'static str]) -> impl Iterator<Item = (&'static str, String)> {
    names.iter().map(|&name| (name, "1".into()))
}

fn project(fleet: &TestFleet) -> String {
    fleet.path("home/shop").display().to_string()
}

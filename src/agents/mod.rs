//! What belfry knows about each agent CLI.

mod asked;
pub mod claude;
pub mod codex;
pub mod gemini;
pub mod kinds;
pub mod payload;
pub mod process;
#[cfg(test)]
mod replay;
pub mod screen;
pub mod transcript;

use crate::model::cli::Cli;

/// What a conversation is about, from a pane's title without the agent's own decoration.
pub fn subject(kind: &str, title: &str) -> Option<String> {
    let subject = match kind.parse().ok()? {
        Cli::Claude => title.split_once(' ').filter(|(mark, _)| !mark.is_ascii())?.1,
        Cli::Opencode => title.strip_prefix("OC | ")?,
        // Their titles hold the state and the folder.
        Cli::Codex | Cli::Gemini => return None,
    };
    Some(crate::model::text::summary(subject)).filter(|subject| subject != "Claude Code")
}

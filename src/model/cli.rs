//! The four agent CLIs that have hooks. Any other kind is known only by its screen.

use super::state::words;

words! {
    /// Each word is also the name of the program.
    Cli {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Opencode = "opencode",
    }
}

impl Cli {
    /// How many bytes of mail reach the model whole, beside a briefing. Claude Code cuts a
    /// hook's context at about 10,000 characters, and Codex at 2,500 tokens.
    pub fn most_context(self) -> usize {
        if self == Self::Codex { 6500 } else { 9000 }
    }

    /// It announces a conversation only as its first turn begins.
    pub fn opens_with_a_prompt(self) -> bool {
        matches!(self, Self::Codex | Self::Opencode)
    }
}

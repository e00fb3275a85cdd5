//! `rules test`.

use std::path::PathBuf;

use serde_json::json;

use super::{input, output};
use crate::agents::Profiles;
use crate::error::Result;
use crate::model::text;

/// Work with screen rules
#[derive(clap::Subcommand)]
pub enum Action {
    /// Read a screen from `tmux capture-pane -p -e` by an agent kind's rules
    Test {
        /// The kind of agent CLI
        kind: String,
        /// The screen; standard input by default
        file: Option<PathBuf>,
        /// The pane's title at that moment
        #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        title: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Action {
    pub fn run(self) -> Result<()> {
        let Self::Test { kind, file, title, json } = self;
        let (rules, faults) = Profiles::load_named(&kind);
        output::warn(faults);
        let read = rules?.read(&input::read(file.as_deref())?, &title);
        if json {
            let (state, reason, prompt) = (read.state, read.reason, read.prompt);
            return output::json(&json!({
                "state": state, "reason": reason, "prompt": prompt, "rule": read.rule, "message": read.message,
            }));
        }
        let reason = text::aside(read.reason);
        let message =
            read.message.map(|message| format!("\nmessage: {message}")).unwrap_or_default();
        let rule = read.rule.as_deref().unwrap_or("none");
        output::line(format!(
            "state:   {}{reason}\nprompt:  {}\nrule:    {rule}{message}",
            read.state, read.prompt
        ))
    }
}

//! `diff`.

use std::io::{IsTerminal, Write};

use super::output;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::render::{self, Terminal};

/// Show all that an agent has changed since its base: commits, uncommitted changes and new files
#[derive(clap::Args)]
pub struct Args {
    /// An agent's name or pane id
    name: String,
    /// Only the files, and how much of each
    #[arg(long)]
    stat: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let diff = actions::diff::diff(context, &self.name, self.stat)?;
        output::warn(&diff.warning);
        // `git apply` needs every byte, and a terminal must get no escape sequence from a file.
        if !std::io::stdout().is_terminal() {
            return output::print(|out| out.write_all(&diff.bytes));
        }
        if diff.bytes.is_empty() {
            output::note(format!("{} has changed nothing", self.name));
        }
        let (text, has_colour) =
            (String::from_utf8_lossy(&diff.bytes), Terminal::of_stdout().colour);
        output::print(|out| {
            render::diff::lines(&text).try_for_each(|(line, style)| match has_colour {
                true => writeln!(out, "{style}{line}{style:#}"),
                false => writeln!(out, "{line}"),
            })
        })
    }
}

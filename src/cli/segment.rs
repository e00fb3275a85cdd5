//! `segment`.

use clap::ValueEnum;

use super::output;
use crate::actions::{self, Context};
use crate::error::Result;

/// Print the status-line segment, for other bars and prompts
#[derive(clap::Args)]
pub struct Args {
    /// Plain text, or text with tmux's styles
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Plain,
    Tmux,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let segment = actions::look::segment(context)?;
        output::line(match self.format {
            Format::Plain => segment.plain,
            Format::Tmux => segment.tmux,
        })
    }
}

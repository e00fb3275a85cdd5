//! `route`.

use std::path::PathBuf;

use super::{input, output};
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::{BodyEnds, MailRow, envelope};
use crate::sources::uncoloured;

/// Route every '@FROM → @TO [TOPIC]: text' envelope in some text
#[derive(clap::Args)]
pub struct Args {
    /// The text; standard input by default
    file: Option<PathBuf>,
    /// End each body with its line, not at the next envelope
    #[arg(long)]
    lines: bool,
    /// Only parse, and print what was found
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: impl FnOnce() -> Result<Context>) -> Result<()> {
        let ends = if self.lines { BodyEnds::AtLineEnd } else { BodyEnds::AtNextEnvelope };
        let text = uncoloured(&input::read(self.file.as_deref())?);
        let envelopes = envelope::parse(&text, ends)?;
        if envelopes.is_empty() && !self.json {
            output::note("found no envelope; one looks like `@FROM -> @TO [TOPIC]: text`");
        }
        if self.dry_run || envelopes.is_empty() {
            return output::letters(envelopes.iter().flat_map(MailRow::parsed), self.json);
        }
        output::receipts(actions::send::route(&context()?, &envelopes)?, self.json)
            .map_err(output::stored)
    }
}

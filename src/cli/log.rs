//! `log`.

use std::io::{BufWriter, Write};
use std::time::Duration;

use super::output;
use crate::actions::log::Line;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::{Entry, parse_duration, whole_seconds};
use crate::render;

/// Print the journal: transitions, mail, signals and typing
#[derive(clap::Args)]
pub struct Args {
    /// Only what concerns this agent
    name: Option<String>,
    /// Only this far back, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Keep printing as more comes
    #[arg(long, short)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        let show = |line| {
            match line {
                Line::Entry(entry) => output::written(writeln!(out, "{}", self.format(entry)?))?,
                Line::Note(note) => output::note(note),
                Line::Pause => {
                    output::written(out.flush()).and_then(|()| output::check_reader())?
                }
            }
            Ok(())
        };
        actions::log::log(context, self.name.as_deref(), self.since, self.follow, show)
    }

    fn format(&self, entry: Entry) -> Result<String> {
        if !self.json {
            return Ok(render::journal::line(&entry));
        }
        Ok(serde_json::to_string(&Entry { at: whole_seconds(entry.at), ..entry })?)
    }
}

//! `recap`.

use std::io::Write;
use std::time::Duration;

use anstyle::Style;

use super::output;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::{parse_duration, text};
use crate::render::Terminal;
use crate::{os, render};

/// Say what has happened since your last recap: who needs you, who finished and who failed
#[derive(clap::Args)]
pub struct Args {
    /// Go back this far instead, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        actions::recap::recap(context, self.since, |recap| {
            if self.json {
                return output::json(&recap);
            }
            let Terminal { columns, colour } = Terminal::of_stdout();
            output::print(|out| {
                render::recap::lines(&recap, os::now()).into_iter().try_for_each(|(line, style)| {
                    let style = if colour { style } else { Style::new() };
                    writeln!(
                        out,
                        "{style}{}{style:#}",
                        text::cut(&line, columns.unwrap_or(usize::MAX))
                    )
                })
            })
        })
    }
}

//! `doctor`: a line for each check, and the fix under each fault.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::output;
use crate::actions::Context;
use crate::error::Result;
use crate::model::{Check, Outcome, Version, text};
use crate::render::Terminal;
use crate::setup::doctor;

/// Check every link from the agents' hooks to the status line, and name the fix for each fault
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    version: Version,
    ok: bool,
    checks: &'a [Check],
}

impl Args {
    pub fn run(self, context: Result<Context>) -> Result<()> {
        let checks = doctor::examine(context);
        let failures = checks.iter().filter(|check| check.status == Outcome::Fail).count();
        let printed = if self.json {
            output::json(&Json { version: Version, ok: failures == 0, checks: &checks })
        } else {
            output::print(|out| write(out, &checks, Terminal::of_stdout().colour))
        };
        match failures {
            0 => printed,
            1 => Err(failed!("one check failed")),
            count => Err(failed!("{count} checks failed")),
        }
    }
}

fn write(out: &mut impl Write, checks: &[Check], colour: bool) -> io::Result<()> {
    let is_absent = |check: &&Check| check.name == "version" && check.status == Outcome::Skipped;
    let (absent, checks): (Vec<_>, Vec<_>) = checks.iter().partition(is_absent);
    for area in checks.chunk_by(|one, next| one.area == next.area) {
        writeln!(out, "{}", area[0].area)?;
        for Check { name, status, message, fix, .. } in area {
            let style = match status {
                _ if !colour => Style::new(),
                Outcome::Ok => AnsiColor::Green.on_default(),
                Outcome::Skipped => Style::new().dimmed(),
                Outcome::Tip => AnsiColor::Yellow.on_default(),
                Outcome::Fail => AnsiColor::Red.on_default().bold(),
            };
            writeln!(out, "  {style}{status:7}{style:#}  {name:8}  {}", text::one_line(message))?;
            if let Some(fix) = fix {
                writeln!(out, "{:21}fix: {}", "", text::printable(fix))?;
            }
        }
    }
    if !absent.is_empty() {
        let kinds = Vec::from_iter(absent.iter().map(|check| check.area.as_str()));
        writeln!(out, "not installed: {}", kinds.join(", "))?;
    }
    Ok(())
}

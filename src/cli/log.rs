//! `log`.

use std::io::Write;
use std::time::Duration;

use super::output;
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::time::{parse_duration, whole_seconds};
use crate::model::{AgentName, Entry, Time};
use crate::os::watch::FolderWatch;
use crate::store::journal::Reader;
use crate::{os, render};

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
        let registry = actions::look::registry(context, Access::Record)?;
        // The journal also knows agents that the registry has forgotten.
        let resolve = |name: &String| match context.find(&registry, name) {
            Ok(record) => Ok((record.name.clone(), None)),
            Err(error) => name.parse().map(|name| (name, Some(error.clone()))).map_err(|_| error),
        };
        let (name, mut unknown): (Option<AgentName>, Option<Option<Error>>) =
            self.name.as_ref().map(resolve).transpose()?.unzip();
        let since = self.since.map_or(Time::UNIX_EPOCH, |span| os::now() - span);
        actions::look::gap_in_journal(context, since)?.inspect(|gap| output::remark("note", gap));
        let mut reader = Reader::new(&context.store, since);
        let watch = self.follow.then(|| FolderWatch::new(&[&context.store.journal_dir()], None));
        loop {
            let mut out = std::io::BufWriter::new(std::io::stdout().lock());
            reader.read(|entry| {
                if name.as_ref().is_none_or(|name| entry.concerns(name)) {
                    unknown = None;
                    writeln!(out, "{}", self.format(entry)?)?;
                }
                Ok(())
            })?;
            out.flush()?;
            if let Some(error) = unknown
                .take()
                .flatten()
                .filter(|_| !name.as_ref().is_some_and(AgentName::is_reserved))
            {
                if !self.follow {
                    return Err(error);
                }
                output::remark("note", error);
            }
            if !watch.as_ref().is_some_and(FolderWatch::wait) {
                return Ok(());
            }
        }
    }

    fn format(&self, entry: Entry) -> Result<String> {
        if !self.json {
            return Ok(render::journal::line(&entry));
        }
        Ok(serde_json::to_string(&Entry { at: whole_seconds(entry.at), ..entry })?)
    }
}

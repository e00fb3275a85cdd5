//! Reads the journal, and follows it.

use std::time::Duration;

use chrono::Local;

use super::context::Context;
use super::look;
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::{AgentName, Entry, Time};
use crate::os::{self, FolderWatch};
use crate::settings::Settings;
use crate::store::{Reader, journal};

pub enum Line {
    Entry(Entry),
    Note(String),
    /// There is no more for now.
    Pause,
}

pub fn log(
    context: &Context,
    name: Option<&str>,
    since: Option<Duration>,
    follow: bool,
    mut show: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let registry = look::registry(context, Access::Record)?;
    // The journal also knows agents that the registry has forgotten.
    let mut unknown: Option<Error> = None;
    let resolve = |name: &str| match context.find(&registry, name) {
        Ok(record) => Ok(record.name.clone()),
        Err(error) => {
            let name = AgentName::address(name).map_err(|_| error.clone())?;
            unknown = (!name.is_reserved()).then_some(error);
            Ok::<_, Error>(name)
        }
    };
    let name = name.map(resolve).transpose()?;
    let since = since.map_or(Time::UNIX_EPOCH, |span| os::now() - span);
    gap(context, since)?.map_or(Ok(()), |gap| show(Line::Note(gap)))?;
    let mut reader = Reader::new(&context.store, since);
    let watch = follow.then(|| FolderWatch::new(&[&context.store.journal_dir()], None));
    loop {
        reader.read(|entry| {
            if name.as_ref().is_none_or(|name| entry.concerns(name)) {
                unknown = None;
                show(Line::Entry(entry))?;
            }
            Ok(())
        })?;
        show(Line::Pause)?;
        match unknown.take() {
            Some(error) if follow => show(Line::Note(error.to_string()))?,
            Some(error) => return Err(error),
            None => {}
        }
        if !watch.as_ref().is_some_and(FolderWatch::wait) {
            return Ok(());
        }
    }
}

/// Says so if the journal from a time on can lack changes of state.
fn gap(context: &Context, since: Time) -> Result<Option<String>> {
    let oldest = since.max(os::now() - Settings::load().unwrap_or_default().keep);
    let when = match journal::last_unwatched(&context.store).filter(|&at| at >= oldest) {
        _ if !context.has_monitor()? => "no monitor is running".into(),
        Some(at) => format!("no monitor ran at {}", at.with_timezone(&Local).format("%F %T")),
        None => return Ok(None),
    };
    Ok(Some(format!("{when}; without one, only the states that a command sees are logged")))
}

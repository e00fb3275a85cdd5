//! Status files, from the bytes of one to the folders of a project.

mod reading;
mod watching;
mod writing;

use std::path::Path;

use super::parse::{Entry, RecordTimes, parse};
use crate::sources::timestamp::Clock;

fn read(path: impl AsRef<Path>, bytes: &[u8], clock: Clock) -> Result<Vec<Entry>, String> {
    parse(path.as_ref(), bytes, clock, &mut RecordTimes::new()).map(|content| content.entries)
}

/// `name state, name state`.
fn states<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    let states =
        entries.into_iter().map(|entry| format!("{} {}", entry.name, entry.declared.state));
    states.collect::<Vec<_>>().join(", ")
}

//! What an agent has changed since its base.

use super::context::Context;
use super::{look, worktree};
use crate::error::Result;
use crate::git::Git;
use crate::git::diff::{self, Diff};
use crate::model::Start;

pub fn diff(context: &Context, name: &str, as_stat: bool) -> Result<Diff> {
    let record = look::find(context, name)?;
    let (name, here) = (&record.name, record.place.as_ref());
    // Its name may since have been given to an agent in another repository.
    let is_current = |start: &&Start| {
        record.is_in_own_pane() || here.is_none_or(|here| start.folder.starts_with(&here.project))
    };
    let start = record.start.as_deref().filter(is_current);
    let folder = start.map(|start| &start.folder).or(here.map(|here| &here.folder));
    let folder = folder.ok_or_else(|| failed!("the folder of {name} is not known"))?;
    if !folder.is_dir() {
        return Err(failed!("the folder of {name}, {}, has gone", folder.display()));
    }
    let git = Git::around(folder)?;
    let base = match start.filter(|start| !start.base.is_empty()) {
        Some(start) => start.base.clone(),
        None => {
            let resumed = context.store.resumables()?.agents.get(&record.id).map(|own| own.since);
            diff::base_at(&git, resumed.or(record.started()).unwrap_or(record.created))?
        }
    };
    let has_copies =
        start.and_then(|start| start.made.as_ref()).is_some_and(|made| !made.copied.is_empty());
    let copies = if has_copies { worktree::uncommitted(&git, &record)?.1 } else { Vec::new() };
    diff::since(&git, &base, &copies, as_stat)
}

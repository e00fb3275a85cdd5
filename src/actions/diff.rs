//! What an agent has changed since its base.

use super::context::Context;
use super::hosts::request::{Far, Request, as_bytes};
use super::{look, worktree};
use crate::error::Result;
use crate::git::Git;
use crate::git::diff::{self, Diff};

pub fn diff(context: &Context, name: &str, as_stat: bool) -> Result<Diff> {
    if let Some(far) = Far::find(context, name)? {
        let (text, warning): (String, _) =
            far.ask(context, Request::Diff { agent: far.id, as_stat })?;
        return Ok(Diff { bytes: as_bytes(&text), warning });
    }
    let record = look::find(context, name)?;
    let name = &record.name;
    let start = record.current_start();
    let folder =
        start.map(|start| &start.folder).or(record.place.as_ref().map(|here| &here.folder));
    let folder = folder.ok_or_else(|| failed!("the folder of {name} is not known"))?;
    if !folder.is_dir() {
        return Err(failed!("the folder of {name}, {}, has gone", folder.display()));
    }
    let git = Git::around(folder)?;
    let base = match start.and_then(|start| start.base.clone()) {
        Some(base) => Some(base),
        None => {
            let resumed = context.store.resumables()?.agents.get(&record.id).map(|own| own.since);
            diff::base_at(&git, resumed.or(record.started()).unwrap_or(record.created))?
        }
    };
    let has_copies =
        start.and_then(|start| start.made.as_ref()).is_some_and(|made| !made.copied.is_empty());
    let copies = if has_copies { worktree::uncommitted(&git, &record)?.1 } else { Vec::new() };
    diff::since(&git, base.as_ref(), &copies, as_stat)
}

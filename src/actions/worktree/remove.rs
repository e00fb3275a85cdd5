//! Removes a worktree, where nothing would be lost with it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::actions::context::Context;
use crate::error::{Error, Result};
use crate::git::{Git, worktree};
use crate::model::{Record, Registry, Start, Time, text};
use crate::os::{file, place};

const FILES_NAMED: usize = 3;

/// Takes away a worktree that has only just been made, because of this error.
pub fn undo(context: &Context, main: &Git, start: &Start, error: Error) -> Error {
    let removed = context.store.registry().and_then(|registry| {
        // `git worktree add` may have failed because another program took the folder.
        let is_ours = place::branch(&start.folder) == start.branch;
        match users(&registry, &start.folder).find(|user| user.is_present()) {
            Some(user) => Err(failed!("{} works there", user.name)),
            None if is_ours && start.folder.exists() => worktree::remove(main, &start.folder),
            None if start.folder.exists() => Err(failed!("it is on another branch")),
            None => Ok(()),
        }
    });
    match removed.and_then(|()| tidy_up(main, start)) {
        Ok(_) => error,
        Err(cause) => error.hint(format!("{} is left behind: {cause}", start.folder.display())),
    }
}

/// Once a worktree has gone, deletes the branch that was made for it if no commit goes with that.
/// True if it did.
fn tidy_up(main: &Git, start: &Start) -> Result<bool> {
    let Some((branch, made)) = start.branch.as_ref().zip(start.made.as_ref()) else {
        return Ok(false);
    };
    // The folder of worktrees stays while it has others.
    fs::remove_dir(file::folder_of(&start.folder)).ok();
    let Some(tip) = main.commit(&worktree::full_name(branch))? else { return Ok(false) };
    let others =
        [start.base.as_ref().and_then(|base| base.name.as_deref()).unwrap_or("HEAD"), "HEAD"];
    let can_go = made.new_branch.is_some()
        && worktree::of_branch(main, branch)?.is_none()
        && (made.new_branch == Some(tip) && worktree::has_other_ref(main, branch)?
            || worktree::is_merged(main, branch, &others)?);
    if can_go {
        worktree::delete_branch(main, branch)?;
    }
    Ok(can_go)
}

/// The linked worktree that an agent works in, whoever made it.
pub fn of(record: &Record) -> Option<Git> {
    let given =
        record.current_start().filter(|start| start.branch.is_some()).map(|start| &start.folder);
    let folder =
        given.or(record.place.as_ref().map(|place| &place.folder)).filter(|own| own.is_dir())?;
    Git::around(folder).ok().filter(|git| git.main() != *git)
}

/// The agents that run in a folder, or that `restore` would start there.
pub fn users<'a>(registry: &'a Registry, folder: &Path) -> impl Iterator<Item = &'a Record> {
    let is_there = move |record: &&Record| {
        record.place.as_ref().is_some_and(|own| own.folder.starts_with(folder))
    };
    registry
        .agents
        .iter()
        .filter(|r| r.live_pane().is_some() || r.can_be_restored())
        .filter(is_there)
}

/// The files that are not committed: someone's work, and then the copies that nobody has changed.
pub fn uncommitted(git: &Git, record: &Record) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let start = record.start.as_ref().filter(|start| start.folder == git.root);
    let made = start.and_then(|start| start.made.as_ref());
    let is_changed = |name: &&PathBuf| {
        let modified = git.root.join(name).metadata().and_then(|file| file.modified());
        modified.is_ok_and(|at| made.is_some_and(|made| Time::from(at) > made.ready))
    };
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        made.iter().flat_map(|made| &made.copied).partition(is_changed);
    let (mut work, copies): (Vec<_>, _) =
        worktree::uncommitted(git)?.into_iter().partition(|name| !unchanged.contains(&name));
    // git does not list a copy that it ignores.
    let ignored = Vec::from_iter(changed.into_iter().filter(|name| !work.contains(name)).cloned());
    work.extend(worktree::untracked(git, &ignored)?);
    Ok((work, copies))
}

/// Refuses a worktree that has anything which would be lost with it.
pub fn check_is_removable(git: &Git, record: &Record) -> Result<()> {
    let (work, _) = uncommitted(git, record)?;
    let what = if !work.is_empty() {
        let named =
            Vec::from_iter(work.iter().take(FILES_NAMED).map(|path| path.display().to_string()));
        let more =
            text::aside((work.len() > FILES_NAMED).then(|| format!("{} files in all", work.len())));
        format!("uncommitted work: {}{more}", named.join(", "))
    } else if worktree::has_stray_commits(git)? {
        "commits that are on no branch".into()
    } else if worktree::has_submodules(git)? {
        "submodules, whose commits would go with it".into()
    } else if let Some(inner) = worktree::inner_checkout(&git.root) {
        format!("another checkout in it, {}", inner.display())
    } else {
        return Ok(());
    };
    Err(refused!("the worktree of {}, {}, has {what}", record.name, git.root.display())
        .hint("commit or remove that first, or kill it and keep the worktree"))
}

/// Returns what was done, for the person.
pub fn remove(git: &Git, record: &Record) -> Result<String> {
    check_is_removable(git, record)?;
    let (main, branch) = (git.main(), place::branch(&git.root));
    worktree::remove(&main, &git.root)?;
    let start = record.start.as_ref().filter(|start| start.folder == git.root);
    let is_deleted = start.map_or(Ok(false), |start| tidy_up(&main, start))?;
    let rest = match start.and_then(|start| start.branch.clone()).or(branch) {
        Some(branch) if is_deleted => format!(", and the branch {branch}"),
        Some(branch)
            if start
                .and_then(|start| start.made.as_ref())
                .is_some_and(|made| made.new_branch.is_some()) =>
        {
            format!("; the branch {branch} is kept, as it is not merged")
        }
        Some(branch) => format!("; the branch {branch} is kept"),
        None => String::new(),
    };
    Ok(format!("removed {}{rest}", git.root.display()))
}

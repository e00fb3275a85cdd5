//! Finds, adds and removes worktrees and their branches.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Git;
use crate::error::{Error, Result};
use crate::model::only;
use crate::os::place;

pub fn check_branch_name(git: &Git, branch: &str) -> Result<()> {
    let is_valid = git.ask(&["check-ref-format", &full_name(branch)])?.is_some();
    if is_valid && !branch.starts_with('-') && branch != "HEAD" {
        return Ok(());
    }
    Err(failed!("git does not take {branch:?} as the name of a branch"))
}

pub fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Where a branch is checked out. git is made to forget a worktree whose folder has gone.
pub fn of_branch(git: &Git, branch: &str) -> Result<Option<PathBuf>> {
    let (list, wanted) = (git.run(&["worktree", "list", "--porcelain"])?, full_name(branch));
    let has_it = |entry: &&str| entry.lines().any(|l| l.strip_prefix("branch ") == Some(&wanted));
    let entry = list.split("\n\n").find(has_it);
    match entry.and_then(|entry| entry.lines().next()?.strip_prefix("worktree ")) {
        Some(path) if !Path::new(path).exists() => {
            git.run(&["worktree", "remove", path]).map(|_| None)
        }
        path => Ok(path.map(PathBuf::from)),
    }
}

/// The full name of the one remote branch that has this name.
pub fn remote_branch(git: &Git, branch: &str) -> Result<Option<String>> {
    let names =
        git.run(&["for-each-ref", "--format=%(refname)", &format!("refs/remotes/*/{branch}")])?;
    Ok(only(names.lines()).map(String::from))
}

/// With `from`, the branch is new and begins there. git has it track a remote branch.
pub fn add(git: &Git, path: &Path, branch: &str, from: Option<&str>) -> Result<()> {
    let (path, os) = (path.as_os_str(), OsStr::new);
    let rest = match from {
        Some(from) => vec![os("-b"), os(branch), path, os(from)],
        None => vec![path, os(branch)],
    };
    git.run(&[&["worktree", "add", "--quiet"].map(os)[..], &rest].concat()).map(drop)
}

/// Removes it with all that is in it.
pub fn remove(main: &Git, path: &Path) -> Result<()> {
    let words = ["worktree", "remove", "--force"].map(OsStr::new);
    main.run(&[&words[..], &[path.as_os_str()]].concat()).map(drop)
}

pub fn delete_branch(git: &Git, branch: &str) -> Result<()> {
    git.run(&["branch", "--quiet", "-D", branch]).map(drop)
}

/// The files with changes that are not committed, new ones included, and ignored ones not.
pub fn uncommitted(git: &Git) -> Result<Vec<PathBuf>> {
    let all = ["--untracked-files=all", "--ignore-submodules=none", "--no-renames"];
    let status = git.run(&[&["status", "--porcelain", "-z"][..], &all].concat())?;
    let mut files =
        Vec::from_iter(status.split('\0').filter_map(|entry| entry.get(3..)).map(PathBuf::from));
    // `status` passes over a file that is marked assume-unchanged or skip-worktree.
    for entry in git.run(&["ls-files", "-v", "-z"])?.split('\0') {
        let Some(("h" | "s" | "S", name)) = entry.split_once(' ') else { continue };
        let is_changed = || {
            Ok::<_, Error>(
                git.run(&["hash-object", "--", name])?
                    != git.run(&["rev-parse", &format!(":0:{name}")])?,
            )
        };
        if git.root.join(name).is_file() && is_changed()? {
            files.push(name.into());
        }
    }
    Ok(files)
}

/// Another checkout inside this one, of which git says nothing if it is in an ignored folder.
pub fn inner_checkout(folder: &Path) -> Option<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path());
    // Some package managers leave an empty file of that name.
    let is_checkout = |dir: &Path| place::git_folder(dir).is_some();
    folders.find_map(|dir| if is_checkout(&dir) { Some(dir) } else { inner_checkout(&dir) })
}

/// Whether some commit here is on no branch, and so would go with the worktree.
pub fn has_stray_commits(git: &Git) -> Result<bool> {
    let stray = ["rev-list", "-1", "HEAD", "--not", "--branches", "--tags", "--remotes"];
    Ok(git.commit("HEAD")?.is_some() && !git.run(&stray)?.is_empty())
}

/// A submodule's own repository is kept with the worktree, commits and all.
pub fn has_submodules(git: &Git) -> Result<bool> {
    Ok(git.root.join(git.run(&["rev-parse", "--git-path", "modules"])?).is_dir())
}

/// Whether one of `others` has every commit of a branch. git's own test would settle for the
/// branch having been pushed.
pub fn is_merged(git: &Git, branch: &str, others: &[&str]) -> Result<bool> {
    let start = ["rev-list".into(), "-1".into(), full_name(branch), "--not".into()];
    Ok(git.run(&[&start[..], &git.commits(others.iter().copied())?].concat())?.is_empty())
}

/// Whether another branch or a tag has every commit of a branch.
pub fn has_other_ref(git: &Git, branch: &str) -> Result<bool> {
    let own = full_name(branch);
    let holders = git.run(&["for-each-ref", "--format=%(refname)", "--contains", &own])?;
    Ok(holders.lines().any(|name| name != own))
}

/// Those of these files that git does not track, ignored or not.
pub fn untracked(git: &Git, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let tracked = git.run(&["ls-files", "-z"])?;
    let is_tracked = |file: &&PathBuf| tracked.split('\0').any(|name| Path::new(name) == *file);
    Ok(files.iter().filter(|file| !is_tracked(file)).cloned().collect())
}

//! Finds a folder's project from git's own files, without running git.

use std::path::{Path, PathBuf};

use super::file::{self, Links};
use crate::error::{Context, Error, Result};
use crate::model::{Place, text};

/// A folder, within its git checkout if it has one.
pub fn of(folder: &Path) -> Place {
    let root = checkout_of(folder);
    Place {
        folder: folder.into(),
        project: root.unwrap_or(folder).into(),
        main: root.and_then(main_checkout),
    }
}

pub fn checkout_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|dir| dir.join(".git").exists())
}

/// The branch that is checked out around a folder. A repository that keeps its refs in a reftable
/// has only a placeholder in this file.
pub fn branch(folder: &Path) -> Option<String> {
    let (head, _) =
        file::read(&git_folder(checkout_of(folder)?)?.join("HEAD"), Links::Follow).ok()??;
    let name = String::from_utf8_lossy(&head).strip_prefix("ref: refs/heads/").map(text::summary);
    name.filter(|name| name != ".invalid")
}

/// A folder that was named as a project, whatever checkout it is in.
pub fn exactly(dir: &Path) -> Place {
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.into());
    let found = of(&dir);
    let below = dir.strip_prefix(&found.project).unwrap_or(Path::new(""));
    let main = found.main.map(|main| main.components().chain(below.components()).collect());
    Place { folder: dir.clone(), project: dir, main }
}

/// A project folder from the command line, which must exist.
pub fn given(dir: &Path) -> Result<Place> {
    if !dir.metadata().doing("open", dir)?.is_dir() {
        return Err(Error::in_file(dir, "is not a folder"));
    }
    let place = exactly(dir);
    check_storable(&place.folder).map(|()| place)
}

/// A path that is to be remembered must be text, since the state is JSON.
pub fn check_storable(path: &Path) -> Result<()> {
    let path = std::path::absolute(path).doing("open", path)?;
    let fault = || Error::in_file(&path, "has a name that is not UTF-8").hint("rename it");
    path.to_str().map(drop).ok_or_else(fault)
}

/// `None` in a folder that is gone, or that could not be stored.
pub fn current() -> Option<Place> {
    std::env::current_dir().ok().filter(|dir| dir.to_str().is_some()).map(|dir| of(&dir))
}

/// The nearest `relative` from a folder up to its git root, else where it would be in the folder.
pub fn nearest(from: &Place, relative: &Path) -> PathBuf {
    let folders = from.folder.ancestors().take_while(|dir| dir.starts_with(&from.project));
    let found = folders.map(|dir| dir.join(relative)).find(|path| path.exists());
    found.unwrap_or_else(|| from.folder.join(relative))
}

/// A checkout's `.git` folder, or the folder that its `.git` file names.
pub fn git_folder(root: &Path) -> Option<PathBuf> {
    Some(root.join(".git")).filter(|dir| dir.is_dir()).or_else(|| linked_git_folder(root))
}

fn linked_git_folder(root: &Path) -> Option<PathBuf> {
    let (link, _) = file::read(&root.join(".git"), Links::Follow).ok()??;
    Some(root.join(str::from_utf8(&link).ok()?.strip_prefix("gitdir:")?.trim()))
}

/// A linked worktree's `.git` is a file that leads to `<repository>/worktrees/<name>`. A bare
/// repository has no checkout around it, and stands for the project itself.
fn main_checkout(root: &Path) -> Option<PathBuf> {
    let target = linked_git_folder(root)?;
    let common =
        target.parent().filter(|dir| dir.ends_with("worktrees"))?.parent()?.canonicalize().ok()?;
    let around = common.parent()?;
    let is_its = common.ends_with(".bare")
        || git_folder(around).is_some_and(|own| own.canonicalize().is_ok_and(|own| own == common));
    Some(if is_its { around.into() } else { common })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_worktree_leads_to_its_main_checkout() {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("shop/.git/worktrees/fix")).unwrap();
        fs::create_dir_all(top.join("fix/src")).unwrap();
        fs::write(top.join("fix/.git"), "gitdir: ../shop/.git/worktrees/fix\n").unwrap();
        let place = of(&top.join("fix/src"));
        assert_eq!((&place.project, place.home()), (&top.join("fix"), &*top.join("shop")));
        assert_eq!(exactly(&top.join("fix/src")).home(), top.join("shop/src"));
        assert_eq!(of(&top.join("shop")).main, None);
    }
}

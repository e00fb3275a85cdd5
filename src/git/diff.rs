//! All that has changed in a checkout since a base, without changing anything there.

use std::fs::{self, File};
use std::path::PathBuf;

use super::{Git, checked, output};
use crate::error::{Context, Result};
use crate::model::{Base, Time, text};
use crate::os::file;

pub struct Diff {
    pub bytes: Vec<u8>,
    /// What git said of the new files that it could not take in.
    pub warning: Option<String>,
}

/// What stands for the base of work that began at some time, where none was noted: the main
/// checkout for a linked worktree, and else where this one was then.
pub fn base_at(git: &Git, began: Time) -> Result<Option<Base>> {
    let commit = match git.main() {
        main if main != *git => main.commit("HEAD")?,
        // Without a reflog git fails, and only what is not committed can be shown.
        _ => git.commit(&format!("HEAD@{{{}}}", began.format("%F %T +0000"))).unwrap_or_default(),
    };
    Ok(commit.map(Base::at))
}

/// Commits that `base` lacks, uncommitted changes, and new files but for `except`.
pub fn since(git: &Git, base: Option<&Base>, except: &[PathBuf], as_stat: bool) -> Result<Diff> {
    let from = fork_point(git, base)?;
    // New files are noted in a copy of the index, with a folder of its own for objects.
    let scratch = tempfile::tempdir()?;
    let own = |name| git.run(&["rev-parse", "--git-path", name]).map(|path| git.root.join(path));
    let (index, copy, objects) = (own("index")?, scratch.path().join("index"), own("objects")?);
    if let Some(found) = file::if_present(index.metadata()).doing("read", &index)? {
        fs::copy(&index, &copy).doing("copy", &index)?;
        // git judges by the index's own time which files may have changed unseen.
        File::open(&copy)?.set_modified(found.modified()?)?;
    }
    fs::create_dir(scratch.path().join("info"))?;
    fs::write(scratch.path().join("info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    let command = |args: &[&str]| {
        let settings =
            ["core.splitIndex=false", "core.hooksPath=/dev/null", "core.quotePath=false"];
        let mut command = git.command(settings.map(|setting| ["-c", setting]).as_flattened());
        command.args(args).env("GIT_INDEX_FILE", &copy).env("GIT_OBJECT_DIRECTORY", scratch.path());
        command
    };

    let added = output(&mut command(&["add", "--intent-to-add", "--ignore-errors", "--", "."]))?;
    let mut diff = command(&["diff", "--no-color", "--no-ext-diff", "--no-textconv"]);
    diff.args(["--src-prefix=a/", "--dst-prefix=b/"]).args(as_stat.then_some("--stat"));
    let excluded = except.iter().map(|path| format!(":(exclude,literal){}", path.display()));
    diff.args([&from, "--", "."]).args(excluded);
    Ok(Diff {
        bytes: checked(output(&mut diff)?)?,
        warning: (!added.status.success())
            .then(|| format!("some new files are left out: {}", text::summary_of(&added.stderr))),
    })
}

fn fork_point(git: &Git, base: Option<&Base>) -> Result<String> {
    let Some(head) = git.commit("HEAD")? else {
        return git.run(&["hash-object", "-t", "tree", "/dev/null"]);
    };
    let base = git.commits(
        base.iter()
            .flat_map(|base| [&base.commit].into_iter().chain(&base.name))
            .map(String::as_str),
    )?;
    let Some(first) = base.first() else { return Ok(head) };
    let common = git.ask(&[&["merge-base".into(), head], &base[..]].concat())?;
    Ok(common.unwrap_or(first.clone()))
}

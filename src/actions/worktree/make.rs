//! Finds or makes the worktree of a branch: where it goes, and what is put in it.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::remove::undo;
use crate::actions::context::Context;
use crate::error::{Context as _, Error, Result};
use crate::git::{Git, worktree};
use crate::model::{Base, NewWorktree, Start, text};
use crate::os::{self, file, place, poll};
use crate::settings::{Settings, Worktrees};

const LAST_LINES: usize = 20;

#[derive(Default)]
pub struct Worktree {
    pub branch: Option<String>,
    pub base: Option<String>,
}

/// The worktree of a branch, and whether it had to be made.
pub fn open(
    context: &Context,
    git: &Git,
    branch: &str,
    asked: &Worktree,
    tell: &dyn Fn(String),
) -> Result<(Start, bool)> {
    let given = asked.base.as_deref();
    let settings = Settings::load()?.worktrees;
    let main = git.main();
    worktree::check_branch_name(git, branch)?;
    let base = base_of(git, branch, given)?;
    let mut start =
        Start { base: Some(base.clone()), branch: Some(branch.into()), ..Start::default() };

    let exists = git.commit(&worktree::full_name(branch))?.is_some();
    if exists && given.is_some() {
        tell(format!("the branch {branch} exists, so --base only says where its diff begins"));
    }

    if let Some(folder) = worktree::of_branch(git, branch)? {
        if folder == main.root {
            return Err(failed!(
                "{branch} is the branch of the main checkout, {}",
                folder.display()
            )
            .hint("name another branch, or leave out --worktree"));
        }
        let mut starts =
            context.store.registry()?.agents.into_iter().filter_map(|record| record.start);
        if let Some(known) =
            starts.find(|known| known.folder == folder && known.branch == start.branch)
        {
            start.made = known.made;
            start.base = if given.is_some() { start.base } else { known.base };
        }
        return Ok((Start { folder, ..start }, false));
    }

    start.folder = new_folder(git, branch, &settings)?;
    let follows_remote = asked.branch.is_some() && given.is_none();
    let remote = if follows_remote { worktree::remote_branch(git, branch)? } else { None };
    let from = (!exists).then(|| remote.unwrap_or(base.commit));
    let new_branch = from.as_ref().map_or(Ok(None), |from| git.commit(from))?;
    let made = NewWorktree { new_branch, copied: Vec::new(), ready: os::now() };
    if !settings.setup.is_empty() {
        tell(format!("setting up {}", start.folder.display()));
    }
    // Ctrl-C ends git or the set-up command, and must leave this process to clear up.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let prepared = worktree::add(git, &start.folder, branch, from.as_deref())
        .and_then(|()| copy_in(&[&git.root, &main.root], &settings.copy, &start.folder))
        .and_then(|copied| set_up(&settings.setup, &main, &start, &interrupted).map(|()| copied));
    let prepared =
        if interrupted.load(Ordering::Relaxed) { Err(failed!("interrupted")) } else { prepared };
    match prepared {
        Ok(copied) => Ok((
            Start { made: Some(NewWorktree { copied, ready: os::now(), ..made }), ..start },
            true,
        )),
        Err(error) => Err(undo(context, &main, &Start { made: Some(made), ..start }, error)),
    }
}

fn base_of(git: &Git, branch: &str, given: Option<&str>) -> Result<Base> {
    let own = Some(worktree::full_name(branch));
    let mut base = git.base(given.unwrap_or("HEAD"))?;
    if given.is_none() && base.as_ref().is_some_and(|base| base.name == own) {
        base = git.main().base("HEAD")?;
    }
    let root = git.root.display();
    let base = base.ok_or_else(|| match given {
        Some(name) => failed!("--base: {root} has no commit named {name:?}"),
        None => failed!("{root} has no commit yet to make a branch from"),
    })?;
    // The branch itself moves with the work.
    Ok(if base.name == own { Base::at(base.commit) } else { base })
}

/// `<repository>.worktrees/<branch>`, or `<dir>/<repository>/<branch>`.
fn new_folder(git: &Git, branch: &str, settings: &Worktrees) -> Result<PathBuf> {
    let main = git.main().root;
    let name = main.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".git").unwrap_or(&name);
    let dir = resolved(&match &settings.dir {
        Some(dir) => main.join(dir).join(name),
        None => main.with_file_name(format!("{name}.worktrees")),
    })?;
    if [&main, &git.root].iter().any(|root| dir.starts_with(root)) {
        return Err(failed!("{} is inside the repository, where no worktree goes", dir.display())
            .hint(format!("change `dir` under [worktrees] in {}", Settings::path().display())));
    }
    place::check_storable(&dir)?;
    let stem = branch.replace('/', "-");
    let names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    Ok(names
        .map(|name| dir.join(name))
        .find(|path| path.symlink_metadata().is_err())
        .unwrap_or(dir))
}

/// A path with the links and `..` resolved in as much of it as exists.
fn resolved(path: &Path) -> Result<PathBuf> {
    let there = path.ancestors().find(|dir| dir.exists()).unwrap_or(path);
    let rest = path.strip_prefix(there).into_iter().flat_map(Path::components);
    Ok(there.canonicalize().doing("open", there)?.components().chain(rest).collect())
}

/// Copies the files that match, each from the first checkout that has it, and replaces none.
fn copy_in(checkouts: &[&Path], patterns: &[String], folder: &Path) -> Result<Vec<PathBuf>> {
    let mut copied = Vec::new();
    for from in checkouts {
        let root = glob::Pattern::escape(&from.to_string_lossy());
        let with_contents = |pattern: &String| {
            let pattern = pattern.trim_end_matches('/');
            [format!("{root}/{pattern}"), format!("{root}/{pattern}/**/*")]
        };
        let found =
            patterns.iter().flat_map(with_contents).flat_map(|own| glob::glob(&own)).flatten();
        for source in found.flatten().filter(|path| path.is_file()) {
            let Ok(name) = source.strip_prefix(from) else { continue };
            let target = folder.join(name);
            // The branch may have a link where the source has a folder.
            let is_inside = resolved(&target).is_ok_and(|real| real.starts_with(folder));
            if is_inside && !name.starts_with(".git") && target.symlink_metadata().is_err() {
                fs::create_dir_all(file::folder_of(&target))
                    .doing("create", file::folder_of(&target))?;
                fs::copy(&source, &target).doing("copy", &source)?;
                copied.push(name.components().collect());
            }
        }
    }
    Ok(copied)
}

fn set_up(command: &[String], main: &Git, start: &Start, interrupted: &AtomicBool) -> Result<()> {
    let Some((program, args)) = command.split_first() else { return Ok(()) };
    // A pipe would be kept open by a server that it leaves running.
    let mut printed = tempfile::tempfile()?;
    let mut setup = Command::new(program);
    setup.args(args).current_dir(&start.folder).env("BELFRY_REPOSITORY", &main.root);
    setup.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
    let mut child = setup.spawn().doing("run the worktree's setup command", Path::new(program))?;
    let is_interrupted = || interrupted.load(Ordering::Relaxed);
    poll::until(Duration::MAX, || is_interrupted() || !matches!(child.try_wait(), Ok(None)));
    if is_interrupted() {
        child.kill()?;
    }
    let status = child.wait()?;
    if status.success() {
        return Ok(());
    }
    let mut output = Vec::new();
    printed.rewind().and_then(|()| printed.read_to_end(&mut output))?;
    let last = text::last_lines(&String::from_utf8_lossy(&output), LAST_LINES);
    Err(Error::failed(format!("the worktree's setup command failed ({status})\n{last}").trim_end()))
}

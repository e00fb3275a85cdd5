//! An agent's own git worktree: where it goes, what is put in it, and when it can be removed.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Context, Error, Result};
use crate::git::{Git, worktree};
use crate::model::{NewWorktree, Record, Registry, Start, Time, text};
use crate::os::{self, file, place, poll};
use crate::settings::{Settings, Worktrees};

const LAST_LINES: usize = 20;
const FILES_NAMED: usize = 3;

/// The worktree of a branch, and whether it had to be made.
pub(super) fn open(
    from: &Path,
    branch: &str,
    base: Option<&str>,
    registry: &Registry,
) -> Result<(Start, bool)> {
    let (git, settings) = (Git::around(from)?, Settings::load()?.worktrees);
    let main = git.main();
    worktree::check_branch_name(&git, branch)?;
    let mut starts = registry.agents.iter().filter_map(|record| record.start.as_deref());
    let mut start = Start {
        base: base_of(&git, branch, base)?,
        branch: Some(branch.into()),
        ..Start::default()
    };

    if let Some(folder) = worktree::of_branch(&git, branch)? {
        if folder == main.root {
            return Err(failed!(
                "{branch} is the branch of the main checkout, {}",
                folder.display()
            )
            .hint("name another branch, or leave out --worktree"));
        }
        if let Some(known) =
            starts.find(|known| known.folder == folder && known.branch == start.branch)
        {
            start.made = known.made.clone();
            start.base = if base.is_some() { start.base } else { known.base.clone() };
        }
        return Ok((Start { folder, ..start }, false));
    }

    start.folder = new_folder(&git, branch, &settings)?;
    let has_new_branch = git.commit(&worktree::full_name(branch))?.is_none();
    let made = NewWorktree { has_new_branch, copied: Vec::new(), ready: os::now() };
    // Ctrl-C ends git or the set-up command, and must leave this process to clear up.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let prepared =
        worktree::add(&git, &start.folder, branch, has_new_branch.then(|| &*start.base[0]))
            .and_then(|()| copy_in(&[&git.root, &main.root], &settings.copy, &start.folder))
            .and_then(|copied| {
                set_up(&settings.setup, &main, &start, &interrupted).map(|()| copied)
            });
    match prepared {
        Ok(copied) => Ok((
            Start { made: Some(NewWorktree { copied, ready: os::now(), ..made }), ..start },
            true,
        )),
        Err(error) => Err(undo_in(&main, &Start { made: Some(made), ..start }, error)),
    }
}

fn base_of(git: &Git, branch: &str, given: Option<&str>) -> Result<Vec<String>> {
    let own = worktree::full_name(branch);
    let mut base = git.base(given.unwrap_or("HEAD"))?;
    if given.is_none() && base.contains(&own) {
        base = git.main().base("HEAD")?;
    }
    base.retain(|name| *name != own);
    match given {
        _ if !base.is_empty() => Ok(base),
        Some(name) => Err(failed!("--base: {} has no commit named {name:?}", git.root.display())),
        None => Err(failed!("{} has no commit yet to make a branch from", git.root.display())),
    }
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

/// Takes away a worktree that has only just been made, because of this error.
pub(super) fn undo(start: &Start, error: Error) -> Error {
    undo_in(&Git { root: start.folder.clone() }.main(), start, error)
}

fn undo_in(main: &Git, start: &Start, error: Error) -> Error {
    let removed =
        if start.folder.exists() { worktree::remove(main, &start.folder) } else { Ok(()) };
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
    let others = Vec::from_iter(start.base.iter().skip(1).cloned().chain(["HEAD".into()]));
    let can_go = made.has_new_branch
        && worktree::of_branch(main, branch)?.is_none()
        && (start.base.first() == Some(&tip) && worktree::has_other_ref(main, branch)?
            || worktree::is_merged(main, branch, &others)?);
    if can_go {
        worktree::delete_branch(main, branch)?;
    }
    Ok(can_go)
}

/// The linked worktree that an agent works in, whoever made it.
pub(super) fn of(record: &Record) -> Option<Git> {
    let given =
        record.start.as_ref().filter(|start| start.branch.is_some()).map(|start| &start.folder);
    let folder =
        given.or(record.place.as_ref().map(|place| &place.folder)).filter(|own| own.is_dir())?;
    Git::around(folder).ok().filter(|git| git.main() != *git)
}

/// The agents that run in a folder, or that `restore` would start there.
pub(super) fn users<'a>(registry: &'a Registry, folder: &Path) -> impl Iterator<Item = &'a Record> {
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
pub(super) fn uncommitted(git: &Git, record: &Record) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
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
pub(super) fn check_is_removable(git: &Git, record: &Record) -> Result<()> {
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
    } else {
        return Ok(());
    };
    Err(refused!("the worktree of {}, {}, has {what}", record.name, git.root.display())
        .hint("commit or remove that first, or leave out --remove-worktree"))
}

/// Returns what was done, for the person.
pub(super) fn remove(git: &Git, record: &Record) -> Result<String> {
    check_is_removable(git, record)?;
    let (main, branch) = (git.main(), place::branch(&git.root));
    worktree::remove(&main, &git.root)?;
    let start = record.start.as_ref().filter(|start| start.folder == git.root);
    let is_deleted = start.map_or(Ok(false), |start| tidy_up(&main, start))?;
    let rest = match start.and_then(|start| start.branch.clone()).or(branch) {
        Some(branch) if is_deleted => format!(", and the branch {branch}"),
        Some(branch) => format!("; the branch {branch} is kept"),
        None => String::new(),
    };
    Ok(format!("removed {}{rest}", git.root.display()))
}

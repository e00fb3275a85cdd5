//! Hands over to a new belfry that has been installed in this one's place.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Monitor, log};
use crate::error::{Context, Error, Result};
use crate::fleet::Job;
use crate::model::Time;
use crate::os::file::Stamp;
use crate::os::{child, process};
use crate::store::entry::Stage;
use crate::store::{Store, mailbox};

const PATIENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(30);

pub(super) struct Upgrade {
    program: PathBuf,
    running: Option<Stamp>,
    /// What has taken its place, and when that last failed to run.
    found: Option<Stamp>,
    failed: Option<Instant>,
}

impl Upgrade {
    pub fn new() -> Result<Self> {
        let program = child::own_program()?;
        Ok(Self { running: Stamp::of(&program), program, found: None, failed: None })
    }

    /// A program that has only been removed is no reason to stop.
    pub fn look(&mut self) {
        let found = Stamp::of(&self.program).filter(|stamp| Some(*stamp) != self.running);
        if std::mem::replace(&mut self.found, found) != found {
            self.failed = None;
        }
    }

    /// Returns only if it fails. The process stays the same, so whoever started it still has it.
    fn hand_over(&self) -> Result<()> {
        // It may be half copied, or built for another machine, and there is no way back.
        let trial = child::run(Command::new(&self.program).arg("--version"), b"", PATIENCE)?;
        let version = String::from_utf8_lossy(&trial.stdout);
        if !trial.status.success() || !version.starts_with("belfry ") {
            return Err(Error::in_file(&self.program, "does not answer `--version` as belfry"));
        }
        log(format_args!("handing over to {}, {}", self.program.display(), version.trim()));
        Err(Command::new(&self.program).args(std::env::args_os().skip(1)).exec())
            .doing("run", &self.program)
    }
}

impl Monitor {
    /// Waits for a moment at which no command or call to tmux would be cut off.
    pub(super) fn upgrade(&mut self, now: Time) {
        if self.upgrade.found.is_none() {
            return self.fleet.note(Job::Upgrade, None);
        }
        let is_calling = self.links.values().any(|link| link.is_busy() && !link.is_slow(now));
        let has_failed = self.upgrade.failed.is_some_and(|at| at.elapsed() < RETRY);
        if has_failed || is_calling || !self.ready || !self.waiters.is_empty() {
            return;
        }
        let result = self.published.save(&self.fleet).and_then(|()| self.upgrade.hand_over());
        self.upgrade.failed = Some(Instant::now());
        let stays = |error| Error::failed(format!("the monitor stays the old belfry: {error}"));
        self.fleet.note(Job::Upgrade, result.err().map(stays));
    }
}

/// Puts back the mail that this process had in hand before a hand-over. Nobody else would,
/// since its holder seems to be alive.
pub(super) fn release_claims(store: &Store) -> Result<()> {
    let own = Stage::Claimed(process::own_id()?);
    for mailbox in mailbox::all(store)? {
        for entry in mailbox::entries_in(store, mailbox, "claimed")? {
            if entry.stage == own {
                mailbox::restage(store, entry, Stage::Queued)?;
            }
        }
    }
    Ok(())
}

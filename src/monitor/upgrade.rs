//! Hands over to a new belfry that has been installed in this one's place.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::log::log;
use crate::error::{Context, Error, Result};
use crate::os::{Stamp, child, process};
use crate::store::{Stage, Store, mailbox};

const PATIENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(30);

pub(super) struct Upgrade {
    program: PathBuf,
    running: Option<Stamp>,
    /// What has taken its place, and when that last failed to run.
    found: Option<Stamp>,
    failed: Option<(Instant, Error)>,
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

    /// Hands over if there is a new program, after `save`.
    pub fn attempt(&mut self, save: impl FnOnce() -> Result<()>) {
        if self.found.is_some() && self.failed.as_ref().is_none_or(|(at, _)| at.elapsed() >= RETRY)
        {
            self.failed = save().and_then(|()| self.hand_over()).err().map(|e| (Instant::now(), e));
        }
    }

    pub fn fault(&self) -> Option<Error> {
        let (_, cause) = self.failed.as_ref()?;
        Some(failed!("the monitor stays the old belfry: {cause}"))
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

/// Puts back the mail that this process had in hand before a hand-over. Nobody else would,
/// since its holder seems to be alive.
pub(super) fn release_claims(store: &Store) -> Result<()> {
    let own = Stage::Claimed(process::own_id()?);
    let mut held = mailbox::all_entries(store)?.into_iter().filter(|entry| entry.stage == own);
    held.try_for_each(|entry| mailbox::restage(store, entry, Stage::Queued).map(drop))
}

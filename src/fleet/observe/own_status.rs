//! Follows the status file that an agent CLI keeps for its own process.

use std::path::{Path, PathBuf};

use crate::agents::native::{Native, OwnStatus};
use crate::model::{AgentProcess, Basis, Evidence, Says, Time};
use crate::os::process::{Tree, namespace};
use crate::os::{CLOCK_SLACK, Links, Stamp, file};

#[derive(Default)]
pub struct OwnStatusFile {
    own: Option<Followed>,
    /// That of the job in the background, to which the pane has handed its conversation.
    job: Option<Followed>,
    /// It is named by a pid in a namespace, which agents in other namespaces may have too.
    is_shared: bool,
    /// When it was removed, which an agent does only on leaving properly.
    left: Option<Time>,
}

struct Followed {
    path: PathBuf,
    read: Option<(Stamp, OwnStatus)>,
}

impl OwnStatusFile {
    /// With `search`, the file may be that of a child, as when the agent is known by a wrapper.
    pub fn refresh(
        &mut self,
        native: &dyn Native,
        folder: &Path,
        cli: &AgentProcess,
        search: Option<&Tree>,
        now: Time,
    ) {
        if self.own.is_none() {
            self.find(native, folder, cli, search);
        }
        let Some(own) = &mut self.own else { return };
        let was_there = own.read.is_some();
        own.refresh(native, folder, cli.started);
        if self.is_shared {
            own.read.take_if(|(_, status)| cli.conversation.as_ref() != Some(&status.conversation));
        } else if own.read.is_some() || was_there {
            self.left = own.read.is_none().then_some(now);
        }

        let wanted = own.status().and_then(|status| status.parked_job.as_deref());
        self.job.take_if(|job| {
            wanted.is_none() || job.status().and_then(|status| status.job.as_deref()) != wanted
        });
        if self.job.is_none() {
            self.job = wanted.and_then(|id| native.find_job(folder, id)).map(Followed::new);
        }
        self.job.iter_mut().for_each(|job| job.refresh(native, folder, Time::UNIX_EPOCH));
    }

    fn find(
        &mut self,
        native: &dyn Native,
        folder: &Path,
        cli: &AgentProcess,
        search: Option<&Tree>,
    ) {
        if native.status_file(folder, cli.process.pid).is_none() {
            return;
        }
        let family = search.into_iter().flat_map(|tree| tree.family(cli.process.pid).take(3));
        let mut pids = [cli.process.pid].into_iter().chain(family.map(|process| process.id.pid));
        let file_of = |pid| {
            native.status_file(folder, pid).filter(|path| stamp_since(path, cli.started).is_some())
        };
        let found = pids.find_map(|pid| match namespace::inner_pid(pid) {
            Some(inner) => Some((file_of(inner)?, true)),
            None => Some((file_of(pid)?, false)),
        });
        if let Some((path, is_shared)) = found {
            (self.own, self.is_shared) = (Some(Followed::new(path)), is_shared);
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.own.as_ref()?.path.parent()
    }

    /// A parked process goes on saying what it said last, so then only its job counts.
    pub fn current(&self) -> Option<&(Stamp, OwnStatus)> {
        let own = self.own.as_ref()?.read.as_ref()?;
        if own.1.parked_job.is_some() { self.job.as_ref()?.read.as_ref() } else { Some(own) }
    }

    pub fn conversation(&self) -> Option<&str> {
        Some(self.current()?.1.conversation.as_str()).filter(|id| !id.is_empty())
    }

    pub fn job_conversation(&self) -> Option<&str> {
        Some(&self.job.as_ref()?.status()?.conversation)
    }

    pub fn says_working(&self) -> bool {
        self.current()
            .and_then(|(_, status)| status.evidence.as_ref())
            .is_some_and(|item| item.says == Says::Working)
    }

    pub fn has_left(&self) -> bool {
        self.left.is_some()
    }

    pub fn evidence(&self) -> Option<Evidence> {
        let left = self.left.map(|at| Evidence::new(at, Basis::AgentFile, Says::Closed));
        left.or_else(|| self.current()?.1.evidence.clone())
    }
}

impl Followed {
    fn new(path: PathBuf) -> Self {
        Self { path, read: None }
    }

    fn status(&self) -> Option<&OwnStatus> {
        self.read.as_ref().map(|(_, status)| status)
    }

    fn refresh(&mut self, native: &dyn Native, folder: &Path, started: Time) {
        let Some(stamp) = stamp_since(&self.path, started) else { return self.read = None };
        // One caught in mid-write is read again next time.
        if self.read.as_ref().is_none_or(|(old, _)| *old != stamp)
            && let Ok(Some((bytes, _))) = file::read(&self.path, Links::Follow)
            && let Some(status) = native.read_status(folder, &bytes, stamp.modified)
        {
            self.read = Some((stamp, status));
        }
    }
}

/// A file from before a process started was left by a killed one with the same pid.
fn stamp_since(path: &Path, started: Time) -> Option<Stamp> {
    Stamp::of(path).filter(|stamp| stamp.modified + CLOCK_SLACK >= started)
}

//! Finds the agent CLI in each pane by its process, and reads its screen.

use std::time::Duration;

use super::view::{View, Watched};
use crate::agents::kinds::Kinds;
use crate::agents::process::is_anonymous;
use crate::model::{AgentProcess, ProcessId, Time, age};
use crate::os::process::{self, Process, Tree};

/// A program that has drawn nothing like an agent by this age is not one.
const STARTING: Duration = Duration::from_secs(90);

/// What is known of the program in a pane's foreground.
#[derive(Default)]
pub struct Census {
    pub found: Option<AgentProcess>,
    /// A program that its name does not identify, and whether its screen has been tried.
    candidate: Option<(ProcessId, bool)>,
    counted: bool,
}

impl Census {
    pub fn repeat(&mut self) {
        (self.counted, self.candidate) = (false, None);
    }

    pub fn wants_screen(&self, now: Time) -> bool {
        self.candidate
            .is_some_and(|(id, tried)| !tried || age(process::started(id), now) < STARTING)
    }

    /// Tries to identify the candidate by what it has drawn. True if that worked.
    pub fn try_screen(&mut self, kinds: &Kinds, screen: &str, title: &str) -> bool {
        let Some((id, tried)) = &mut self.candidate else { return false };
        *tried = true;
        let Some(kind) = kinds.recognise_screen(screen, title) else { return false };
        (self.found, self.candidate) = (Some(cli(&kind.name, *id)), None);
        true
    }
}

pub fn cli(kind: &str, process: ProcessId) -> AgentProcess {
    AgentProcess {
        kind: kind.into(),
        process,
        started: process::started(process),
        conversation: None,
    }
}

impl View {
    /// Looks into the panes where a program may have started. True if an agent came or went.
    pub fn take_census(&mut self, kinds: &Kinds, tree: &Tree, everywhere: bool, now: Time) -> bool {
        let due = |w: &&mut Watched| everywhere || !w.census.counted || w.activity.is_lively(now);
        self.panes
            .values_mut()
            .filter(due)
            .fold(false, |changed, watched| count(watched, kinds, tree) | changed)
    }
}

fn count(watched: &mut Watched, kinds: &Kinds, tree: &Tree) -> bool {
    let census = &mut watched.census;
    census.counted = true;
    let running =
        |cli: &AgentProcess| Process::read(cli.process.pid).filter(|now| now.id == cli.process);
    let known = census.found.as_ref().and_then(running);
    if known.as_ref().is_some_and(Process::is_in_foreground) {
        return false;
    }
    let family = watched.root.iter().flat_map(|root| tree.family(root.id.pid));
    // An agent that has opened an editor, or another agent, is still the pane's agent.
    let is_below_known =
        |p: &Process| known.as_ref().is_some_and(|k| p.ancestors().any(|a| a.id == k.id));
    let mut candidate = None;
    for process in family.filter(|process| process.is_in_foreground() && !is_below_known(process)) {
        let arguments = process::arguments(process.id.pid);
        if let Some(kind) =
            kinds.recognise(&arguments, process::executable(process.id.pid).as_deref())
        {
            (census.found, census.candidate) = (Some(cli(&kind.name, process.id)), None);
            return true;
        }
        candidate = candidate.or(is_anonymous(&arguments).then_some(process.id));
    }
    census.candidate = candidate.map(|id| (id, census.candidate == Some((id, true))));
    census.found.take_if(|_| known.is_none()).is_some()
}

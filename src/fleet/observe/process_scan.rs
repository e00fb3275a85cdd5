//! Finds the agent CLI in a pane by its process, or else by its screen.

use std::time::Duration;

use crate::agents::process::{carrier, is_anonymous};
use crate::agents::{Profile, Profiles};
use crate::model::{AgentProcess, ProcessId, Time, age};
use crate::os::Process;
use crate::os::process::{self, Tree};

/// A program that has drawn nothing like an agent by this age is not one.
const STARTING: Duration = Duration::from_secs(90);
/// An agent behind another program has left once it has been off the screen this long.
const LEAVING: Duration = Duration::from_secs(3);

/// What is known of the program in a pane's foreground.
#[derive(Default)]
pub struct ProcessScan {
    pub found: Option<AgentProcess>,
    candidate: Option<Candidate>,
    /// Since when the screen has not shown the agent that was found behind another program.
    missed: Option<Time>,
    /// The pid of the last agent that ended here.
    ended: Option<u32>,
    pub is_done: bool,
}

/// A program that its name does not identify.
#[derive(Clone, Copy)]
struct Candidate {
    id: ProcessId,
    /// Its name, if it is one such as ssh, behind which agents come and go.
    carrier: Option<&'static str>,
    is_tried: bool,
}

impl ProcessScan {
    pub fn forget(&mut self) {
        self.is_done = false;
        self.candidate.iter_mut().for_each(|candidate| candidate.is_tried = false);
    }

    pub fn wants_screen(&self, now: Time) -> bool {
        self.candidate.is_some_and(|Candidate { id, carrier, is_tried }| {
            !is_tried || carrier.is_some() || age(process::started(id), now) < STARTING
        })
    }

    pub fn needs_second_look(&self) -> bool {
        self.missed.is_some() && self.found.is_some()
    }

    /// Whether an agent is no longer behind the program that it was found behind.
    pub fn has_lost(&self, cli: &AgentProcess) -> bool {
        let is_tried = self.candidate.is_some_and(|own| own.id == cli.process && own.is_tried);
        cli.behind.is_some()
            && is_tried
            && self.found.as_ref().is_none_or(|found| found.kind != cli.kind)
    }

    /// Tries to identify the candidate by what it has drawn. True if an agent came or went.
    pub fn try_screen(
        &mut self,
        profiles: &Profiles,
        screen: &str,
        title: &str,
        now: Time,
    ) -> bool {
        let Some(candidate) = &mut self.candidate else { return false };
        let is_first = !std::mem::replace(&mut candidate.is_tried, true);
        let Candidate { id, carrier, .. } = *candidate;
        // A title outlives the program that set it, so an input box or a dialog must be on show too.
        let is_there =
            |profile: &&Profile| carrier.is_none() || !profile.read(screen, title).lines.is_empty();
        if let Some(known) = self.found.as_ref().filter(|known| known.process == id) {
            self.missed = profiles
                .get(&known.kind)
                .filter(is_there)
                .map_or(self.missed.or(Some(now)), |_| None);
            return self
                .found
                .take_if(|_| self.missed.is_some_and(|at| age(at, now) >= LEAVING))
                .is_some();
        }
        let Some(profile) = profiles.recognise_screen(screen, title).filter(is_there) else {
            return is_first && carrier.is_some();
        };
        self.found = Some(AgentProcess {
            behind: carrier.map(String::from),
            ..process::as_agent(&profile.kind, id)
        });
        self.candidate.take_if(|_| carrier.is_none());
        self.missed = None;
        true
    }

    /// Looks at the processes below a pane's first. True if an agent came or went.
    pub fn run(&mut self, root: Option<&Process>, profiles: &Profiles, tree: &Tree) -> bool {
        self.is_done = true;
        let running =
            |cli: &AgentProcess| Process::read(cli.process.pid).filter(|now| now.id == cli.process);
        let known = self.found.as_ref().and_then(running);
        if known.as_ref().is_some_and(Process::is_in_foreground) {
            return false;
        }
        let family = root.iter().flat_map(|root| tree.family(root.id.pid));
        // An agent that has opened an editor, or another agent, is still the pane's agent.
        let is_below_known =
            |p: &Process| known.as_ref().is_some_and(|k| p.ancestors().any(|a| a.id == k.id));
        // When a job is killed, a launcher's child can outlive it for a moment.
        let ended = self.found.as_ref().filter(|_| known.is_none()).map(|cli| cli.process.pid);
        let ended = ended.or(self.ended);
        self.ended = ended;
        let is_left_over = |p: &Process| {
            ended.is_some_and(|pid| p.parent == pid || p.ancestors().any(|a| a.parent == pid))
        };
        let family = family.filter(|process| !is_left_over(process));
        let mut candidate = None;
        for process in
            family.filter(|process| process.is_in_foreground() && !is_below_known(process))
        {
            let arguments = process::arguments(process.id.pid);
            let exe = process::executable(process.id.pid);
            if let Some(kind) = profiles.recognise(&arguments, exe.as_deref()) {
                (self.found, self.candidate) =
                    (Some(process::as_agent(&kind.kind, process.id)), None);
                return true;
            }
            let carrier = carrier(&arguments, exe.as_deref());
            let is_tried = self.candidate.is_some_and(|old| old.id == process.id && old.is_tried);
            let is_candidate = carrier.is_some() || is_anonymous(&arguments);
            candidate = candidate.or(is_candidate.then_some(Candidate {
                id: process.id,
                carrier,
                is_tried,
            }));
        }
        self.candidate = candidate;
        self.found.take_if(|_| known.is_none()).is_some()
    }
}

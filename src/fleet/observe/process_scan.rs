//! Finds the agent CLI in a pane by its process, or else by its screen.

use std::time::Duration;

use crate::agents::Profiles;
use crate::agents::process::is_anonymous;
use crate::model::{AgentProcess, ProcessId, Time, age};
use crate::os::Process;
use crate::os::process::{self, Tree};

/// A program that has drawn nothing like an agent by this age is not one.
const STARTING: Duration = Duration::from_secs(90);

/// What is known of the program in a pane's foreground.
#[derive(Default)]
pub struct ProcessScan {
    pub found: Option<AgentProcess>,
    /// A program that its name does not identify, and whether its screen has been tried.
    candidate: Option<(ProcessId, bool)>,
    pub is_done: bool,
}

impl ProcessScan {
    pub fn forget(&mut self) {
        (self.is_done, self.candidate) = (false, None);
    }

    pub fn wants_screen(&self, now: Time) -> bool {
        self.candidate
            .is_some_and(|(id, tried)| !tried || age(process::started(id), now) < STARTING)
    }

    /// Tries to identify the candidate by what it has drawn. True if that worked.
    pub fn try_screen(&mut self, profiles: &Profiles, screen: &str, title: &str) -> bool {
        let Some((id, tried)) = &mut self.candidate else { return false };
        *tried = true;
        let Some(profile) = profiles.recognise_screen(screen, title) else { return false };
        (self.found, self.candidate) = (Some(process::as_agent(&profile.kind, *id)), None);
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
        let mut candidate = None;
        for process in
            family.filter(|process| process.is_in_foreground() && !is_below_known(process))
        {
            let arguments = process::arguments(process.id.pid);
            if let Some(kind) =
                profiles.recognise(&arguments, process::executable(process.id.pid).as_deref())
            {
                (self.found, self.candidate) =
                    (Some(process::as_agent(&kind.kind, process.id)), None);
                return true;
            }
            candidate = candidate.or(is_anonymous(&arguments).then_some(process.id));
        }
        self.candidate = candidate.map(|id| (id, self.candidate == Some((id, true))));
        self.found.take_if(|_| known.is_none()).is_some()
    }
}

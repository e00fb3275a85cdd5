//! What every step of a round is given.

use std::time::Duration;

use super::faults::{Faults, Job};
use crate::agents::Profiles;
use crate::error::Error;
use crate::model::{Time, age};
use crate::os::{self, Stamp, file};
use crate::settings::Settings;
use crate::store::Store;

/// What a round may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    /// Keeps belfry's own files up to date, and leaves signal files where they are.
    Record,
    TakeSignals,
    /// And wakes agents.
    Monitor,
}

pub struct RoundContext {
    pub store: Store,
    pub settings: Settings,
    pub profiles: Profiles,
    pub access: Access,
    pub now: Time,
    pub faults: Faults,
    /// The user's profiles as they were when last read.
    profile_stamps: Option<Vec<(String, Option<Stamp>)>>,
}

impl RoundContext {
    pub fn new(store: Store, settings: Settings, access: Access) -> Self {
        let (profiles, faults) = Default::default();
        Self { store, settings, profiles, access, now: os::now(), faults, profile_stamps: None }
    }

    /// Reads the profiles again if the user's have changed, and says whether they had.
    pub fn reload_profiles(&mut self) -> bool {
        let dir = Profiles::dir();
        let stamped = |name: String| (name.clone(), Stamp::of(&dir.join(name)));
        let stamps = Some(file::names(&dir).unwrap_or_default().into_iter().map(stamped).collect());
        if stamps == self.profile_stamps {
            return false;
        }
        let (profiles, faults) = Profiles::load(&dir);
        (self.profiles, self.profile_stamps) = (profiles, stamps);
        self.note(Job::Profiles, faults);
        true
    }

    /// Replaces the warnings of one job.
    pub fn note(&self, job: Job, faults: impl IntoIterator<Item = Error>) {
        self.faults.replace(job, faults);
    }

    pub fn age(&self, then: Time) -> Duration {
        age(then, self.now)
    }
}

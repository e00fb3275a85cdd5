//! An agent CLI as it is on this machine, and which of its events can be hooked.

use std::{fmt, thread};

use crate::agents::{Profile, Release};
use crate::error::{Error, Result};

pub struct Installed<'a> {
    pub profile: &'a Profile,
    pub release: Result<Release>,
}

impl<'a> Installed<'a> {
    /// Asks all at once, since each may take seconds.
    pub fn ask(profiles: impl Iterator<Item = &'a Profile>) -> Vec<Self> {
        let ask = |profile: &'a Profile| {
            let (program, package) = (profile.program().to_owned(), profile.cli.package.clone());
            (profile, thread::spawn(move || Release::ask(&program, package.as_deref())))
        };
        let lost = |_| Err(Error::failed("its version could not be asked"));
        let asked = Vec::from_iter(profiles.map(ask)).into_iter();
        asked
            .map(|(profile, answer)| Self { profile, release: answer.join().unwrap_or_else(lost) })
            .collect()
    }

    /// The same, starting no CLI whose release makes no difference to what `setup` writes.
    pub fn ask_where_needed(profiles: impl Iterator<Item = &'a Profile>) -> Vec<Self> {
        let (needed, others): (Vec<_>, _) = profiles.partition(|profile| {
            profile.native().config().is_some()
                || profile.hooks.events.iter().any(|(_, rule)| rule.since > Release::default())
        });
        let unasked = |profile| Self { profile, release: Err(Error::failed("it was not asked")) };
        Self::ask(needed.into_iter()).into_iter().chain(others.into_iter().map(unasked)).collect()
    }

    /// One that does not say is taken for the oldest that has hooks.
    pub fn assumed_release(&self) -> Release {
        let oldest = || self.profile.hooks.events.iter().map(|(_, rule)| rule.since).min();
        self.release.as_ref().ok().copied().or_else(oldest).unwrap_or_default()
    }

    /// The events to hook, and those left out.
    pub fn events(&self) -> (Vec<&'a str>, Vec<&'a str>) {
        let those = |known| {
            let events = self.profile.hooks.events.iter();
            let events = events.filter(|(_, rule)| (self.assumed_release() >= rule.since) == known);
            events.map(|(name, _)| name.as_str()).collect()
        };
        (those(true), those(false))
    }

    /// Says which events are left out and why, if any are.
    pub fn shortfall(&self) -> Option<String> {
        let (known, left_out) = self.events();
        let names = left_out.join(", ");
        match &self.release {
            _ if left_out.is_empty() => None,
            Ok(_) if known.is_empty() => Some(format!("{self} is too old for hooks")),
            Ok(_) => Some(format!("{self} is not known to have these events: {names}")),
            Err(cause) => Some(format!("{cause}, so {self} is not given these events: {names}")),
        }
    }
}

impl fmt::Display for Installed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.profile.name())?;
        self.release.as_ref().map_or(Ok(()), |release| write!(f, " {release}"))
    }
}

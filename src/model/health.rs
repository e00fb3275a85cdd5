//! How a team is doing as a whole.

use serde::Serialize;

use super::name::AgentName;
use super::snapshot::Row;
use super::state::{State, words};
use super::time::{Time, age};
use crate::error::{Error, Kind, Result};

words! {
    Verdict {
        /// There are no agents.
        Unknown = "unknown",
        /// All are done.
        Healthy = "healthy",
        Active = "active",
        /// Some have failed or stalled.
        Degraded = "degraded",
        /// Half or more have.
        Critical = "critical",
    }
}

words! {
    /// What has to come before an agent is any further.
    Awaits {
        Update = "update",
        Person = "person",
        Work = "work",
    }
}

/// As `health --json` prints it, beside the agents.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Health {
    pub verdict: Verdict,
    pub total: usize,
    pub done: usize,
    pub errors: usize,
    pub stalled: usize,
    pub findings: Option<u64>,
    /// The mean over the agents that have a score.
    pub quality: Option<f64>,
    pub next: Option<Next>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Next {
    pub agent: AgentName,
    pub awaits: Awaits,
    pub stalls_at: Option<Time>,
    pub seconds_left: Option<u64>,
}

impl Health {
    /// A critical verdict is an error.
    pub fn check(&self) -> Result<()> {
        let (bad, total) = (self.errors + self.stalled, self.total);
        let message = format!("health is critical: {bad} of {total} have failed or stalled");
        if self.verdict == Verdict::Critical {
            Err(Error::new(Kind::AgentFailed, message))
        } else {
            Ok(())
        }
    }

    pub fn of(rows: &[&Row], now: Time) -> Self {
        let count = |state| rows.iter().filter(|row| row.state == state).count();
        let [done, errors, stalled] = [State::Done, State::Error, State::Stalled].map(count);
        let scores: Vec<_> = rows.iter().filter_map(|row| row.quality).map(f64::from).collect();
        let shares = scores.iter().map(|score| score / scores.len() as f64);
        Self {
            verdict: Verdict::of(rows.len(), done, errors + stalled),
            total: rows.len(),
            done,
            errors,
            stalled,
            findings: rows.iter().filter_map(|row| row.findings).reduce(u64::saturating_add),
            quality: shares.reduce(|a, b| a + b).map(|mean| (mean * 100.0).round() / 100.0),
            next: Next::of(rows, now),
        }
    }
}

impl Verdict {
    fn of(total: usize, done: usize, in_trouble: usize) -> Self {
        match () {
            () if total == 0 => Self::Unknown,
            () if done == total => Self::Healthy,
            () if in_trouble * 2 >= total => Self::Critical,
            () if in_trouble > 0 => Self::Degraded,
            () => Self::Active,
        }
    }
}

impl Next {
    /// The agent nearest to stalling; with none at work, the one that has waited longest.
    fn of(rows: &[&Row], now: Time) -> Option<Self> {
        let awaited = rows.iter().filter_map(|&row| {
            let (rank, awaits) = match row.state {
                State::Working | State::Restoring => (0, Awaits::Update),
                State::Waiting => (1, Awaits::Person),
                State::Stalled => (2, Awaits::Update),
                State::Idle => (3, Awaits::Work),
                _ => return None,
            };
            Some(((rank, row.stalls_at.is_none(), row.stalls_at, row.since), awaits, row))
        });
        let (_, awaits, row) = awaited.min_by_key(|(order, ..)| *order)?;
        let seconds_left = row.stalls_at.map(|at| age(now, at).as_secs());
        Some(Self { agent: row.name.clone(), awaits, stalls_at: row.stalls_at, seconds_left })
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict;
    use super::Verdict::*;

    #[test]
    fn trouble_is_critical_from_half_of_the_team() {
        let teams = [(0, 0, 0), (3, 3, 0), (3, 2, 0), (5, 1, 2), (4, 2, 2), (1, 0, 1)];
        let verdicts = teams.map(|(total, done, in_trouble)| Verdict::of(total, done, in_trouble));
        assert_eq!(verdicts, [Unknown, Healthy, Active, Degraded, Critical, Critical]);
    }
}

//! Counts the times an agent has called for a person since one last looked.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::{Time, age};

/// A terminal bell this close to a signal or the end of a turn announces that same moment.
const SAME_CALL: Duration = Duration::from_secs(2);

/// A bell in the pane being looked at shows for this long before it counts as seen.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Bell {
    count: u32,
    /// The oldest call that is still counted.
    first: Option<Time>,
    rang: Option<Time>,
    moment: Option<Time>,
    seen: Option<Time>,
    /// Set by hand, to come back to: having the pane in view does not clear it.
    #[serde(default)]
    pinned: bool,
}

impl Bell {
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The open requests that nobody has seen. Each counts only while it is open, and not
    /// beside a terminal bell that came just before it.
    pub fn unseen(&self, requests: &[Time]) -> u32 {
        let counted = |at: Time| self.count > 0 && near(self.first, at) && self.first == self.rang;
        requests.iter().filter(|&&at| self.seen < Some(at) && !counted(at)).count() as u32
    }

    /// The terminal bell rang for an open request, which is counted already.
    pub fn echo(&mut self, at: Time) {
        self.rang = self.rang.max(Some(at));
    }

    /// The newest call of any kind.
    pub fn last(&self) -> Option<Time> {
        self.rang.max(self.moment)
    }

    pub fn first(&self) -> Option<Time> {
        self.first
    }

    pub fn rang(&self) -> Option<Time> {
        self.rang
    }

    /// The terminal bell rang.
    pub fn ring(&mut self, times: u32, at: Time) {
        self.rang = self.rang.max(Some(at));
        self.add(times - u32::from(near(self.moment, at)), at);
    }

    /// Something happened that stands for a bell. Saying so again changes nothing.
    pub fn moment(&mut self, at: Time) {
        if self.moment < Some(at) {
            self.moment = Some(at);
            self.add(u32::from(!near(self.rang, at)), at);
        }
    }

    /// A person wants to come back to it.
    pub fn pin(&mut self, at: Time) {
        self.moment = self.moment.max(Some(at));
        self.add(u32::from(self.count == 0), at);
        self.pinned = self.count > 0;
    }

    /// A person came to the pane, or gave it a prompt.
    pub fn see(&mut self, at: Time) {
        self.seen = self.seen.max(Some(at));
        if self.rang.max(self.moment) <= self.seen {
            (self.count, self.first, self.pinned) = (0, None, false);
        }
    }

    /// A person has the pane in view.
    pub fn watch(&mut self, requests: &[Time], now: Time) {
        if self.count + self.unseen(requests) > 0
            && !self.pinned
            && self.rang.is_none_or(|rang| age(rang, now) >= LINGER)
        {
            self.see(now);
        }
    }

    fn add(&mut self, calls: u32, at: Time) {
        if calls > 0 && self.seen < Some(at) {
            self.count = self.count.saturating_add(calls);
            self.first.get_or_insert(at);
        }
    }
}

fn near(one: Option<Time>, other: Time) -> bool {
    one.is_some_and(|one| age(one, other).max(age(other, one)) <= SAME_CALL)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    #[test]
    fn each_call_counts_once_until_someone_looks() {
        let mut bell = Bell::default();
        bell.ring(2, at(10));
        bell.moment(at(20));
        bell.moment(at(20));
        bell.ring(1, at(21));
        assert_eq!((bell.count(), bell.first()), (3, Some(at(10))));
        bell.see(at(30));
        assert_eq!(bell.count(), 0);
    }

    #[test]
    fn news_in_the_wrong_order_gives_the_same_count() {
        let mut bell = Bell::default();
        bell.ring(1, at(10));
        bell.see(at(5));
        assert_eq!(bell.count(), 1);
        bell.see(at(20));
        bell.ring(1, at(15));
        assert_eq!(bell.count(), 0);
    }

    #[test]
    fn a_bell_in_view_shows_for_a_moment() {
        let mut bell = Bell::default();
        bell.ring(1, at(10));
        bell.watch(&[], at(11));
        assert_eq!(bell.count(), 1);
        bell.watch(&[], at(13));
        assert_eq!(bell.count(), 0);
    }
}

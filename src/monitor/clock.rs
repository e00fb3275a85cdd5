//! Notices when the machine has slept or its clock has been set, by comparing the time of day
//! with a clock that does neither.

use std::time::{Duration, Instant};

use chrono::TimeDelta;

use super::log::log;
use crate::error::Result;
use crate::fleet::Fleet;
use crate::model::{Time, age, time};
use crate::os;
use crate::store::clock;

/// Anything less rights itself before anyone notices.
const LEAST_JUMP: TimeDelta = TimeDelta::seconds(5);

pub(super) struct Clock {
    pub now: Time,
    steady: Instant,
}

impl Clock {
    pub fn read() -> Self {
        loop {
            let clock = Self { steady: Instant::now(), now: os::now() };
            // Being suspended between the two readings would look like a jump.
            if clock.steady.elapsed() < Duration::from_secs(1) {
                return clock;
            }
        }
    }

    /// False if the clock has been set back, after which no time held in memory is of any use.
    pub fn follow(&mut self, fleet: &mut Fleet) -> bool {
        let last = std::mem::replace(self, Self::read());
        let (now, passed) = (self.now, self.steady - last.steady);
        let expected = last.now + passed;
        if now - expected > LEAST_JUMP {
            let span = time::short(age(expected, now));
            log(format_args!("the machine slept, or its clock was set forward, for {span}"));
            fleet.status.excuse_all(now);
        } else if expected - now > LEAST_JUMP {
            log(format_args!("the clock was set back by {}", time::short(age(now, expected))));
            if let Err(error) = set_back(fleet, expected - now, now - passed) {
                log(format_args!("warning: {error}"));
            }
            return false;
        }
        true
    }
}

/// Times from `checked` until now were read from the new clock already.
fn set_back(fleet: &mut Fleet, by: TimeDelta, checked: Time) -> Result<()> {
    let (store, lock) = (&fleet.cx.store, fleet.cx.store.lock()?);
    if fleet.is_ready {
        fleet.status.list_foreign_times();
        fleet.status.save(store)?;
    }
    let is_new = |at| (checked..=os::now()).contains(&at);
    clock::redate(store, &|at| if is_new(at) { at } else { at - by }, &lock)
}

//! Waiting for a condition. A test that fails here also gets the monitor's log, from its fleet.

use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine, and shorter than the monitor's 30 s rescan, which would
/// otherwise hide an event that never came.
const DEADLINE: Duration = Duration::from_secs(25);

/// Looks until what it sees is wanted, and returns that.
#[track_caller]
pub fn eventually<T: Debug>(what: &str, look: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    eventually_within(DEADLINE, what, look, wanted)
}

#[track_caller]
pub fn eventually_eq<T: Debug + PartialEq<U>, U: Debug>(look: impl FnMut() -> T, wanted: U) {
    eventually(&format!("{wanted:?}"), look, |seen| *seen == wanted);
}

/// Waits for a text to contain `part`, and returns the whole.
#[track_caller]
pub fn eventually_shows(look: impl FnMut() -> String, part: &str) -> String {
    eventually(&format!("text with {part:?}"), look, |text| text.contains(part))
}

/// For the few things that take longer by design.
#[track_caller]
pub fn eventually_within<T: Debug>(
    deadline: Duration,
    what: &str,
    mut look: impl FnMut() -> T,
    wanted: impl Fn(&T) -> bool,
) -> T {
    let start = Instant::now();
    loop {
        let waited = start.elapsed();
        let seen = look();
        if wanted(&seen) {
            return seen;
        }
        assert!(waited < deadline, "waited {deadline:?} for {what}, and last saw {seen:#?}");
        // Most looks start a process, so a long wait looks less often.
        thread::sleep((waited / 4).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}

//! Waiting for something that gives no sign, by looking again and again.

use std::time::{Duration, Instant};

/// False if it still does not hold when the time is up.
pub fn until(timeout: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > timeout {
            return false;
        }
        pause_since(start);
    }
    true
}

/// Sleeps between two looks at something that is usually ready at once.
pub fn pause_since(start: Instant) {
    let pause = start.elapsed() / 8;
    std::thread::sleep(pause.clamp(Duration::from_micros(500), Duration::from_millis(20)));
}

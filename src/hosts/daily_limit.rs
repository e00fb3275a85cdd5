//! What one far host may add to our disk in a day, in mail and journal.

use std::time::{Duration, Instant};

use crate::error::Result;

const MOST: usize = 256 << 20;
const DAY: Duration = Duration::from_secs(24 * 3600);

pub struct DailyLimit {
    bytes: usize,
    since: Instant,
}

impl DailyLimit {
    pub fn new(now: Instant) -> Self {
        Self { bytes: 0, since: now }
    }

    /// Once this fails, the link stays down for the rest of the day, and its mail waits over there.
    pub fn add(&mut self, bytes: usize, now: Instant) -> Result<()> {
        if now - self.since >= DAY {
            *self = Self::new(now);
        }
        self.bytes += bytes;
        if self.bytes > MOST {
            return Err(failed!(
                "it has sent more than the limit of 256 MiB of mail and journal in a day"
            )
            .hint("`belfry stop` and `belfry start` let it go on"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_byte_too_many_stops_a_host_until_the_day_is_over() {
        let start = Instant::now();
        let mut limit = DailyLimit::new(start);
        assert!(limit.add(MOST, start).is_ok());
        assert!(limit.add(1, start).unwrap_err().message.contains("256 MiB"));
        assert!(limit.add(0, start + DAY - Duration::from_secs(1)).is_err());
        assert!(limit.add(MOST, start + DAY).is_ok());
    }
}

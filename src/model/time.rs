//! Instants and spans. The current time is always passed in.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};

pub type Time = DateTime<Utc>;

/// How long ago `then` was; zero if it has not happened yet.
pub fn age(then: Time, now: Time) -> Duration {
    (now - then).to_std().unwrap_or_default()
}

/// Whether a time is too far ahead to be true. A round reads the clock first, so what is written
/// while it runs is a little ahead, and keeps its time.
pub fn is_future(at: Time, now: Time) -> bool {
    age(now, at) > Duration::from_secs(5)
}

/// Public JSON carries whole seconds, which is all that `jq` and `date` parse everywhere.
pub fn whole_seconds(time: Time) -> Time {
    time.trunc_subsecs(0)
}

/// A span in its largest unit: `42s`, `5m`, `3h`, `12d`.
pub fn short(span: Duration) -> String {
    match span.as_secs() {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m", s / 60),
        s @ ..86400 => format!("{}h", s / 3600),
        s => format!("{}d", s / 86400),
    }
}

/// Reads `30s` or `1h 30m`; a bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // Longer spans would overflow when added to a time.
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86400);
    let number = text.trim().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
    number
        .or_else(|| humantime::parse_duration(text).ok())
        .map(|span| span.min(CENTURY))
        .ok_or_else(|| format!("{text:?} is not a duration such as \"30s\", \"5m\" or \"24h\""))
}

/// An instant for tests, so many seconds into a fixed day.
#[cfg(test)]
pub fn at(seconds: i64) -> Time {
    Time::from_timestamp(1_768_435_200 + seconds, 0).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_shown_in_their_largest_unit() {
        let shown = [0, 59, 60, 3599, 3600, 86400].map(|s| short(Duration::from_secs(s)));
        assert_eq!(shown, ["0s", "59s", "1m", "59m", "1h", "1d"]);
    }

    #[test]
    fn durations_take_units_or_bare_seconds() {
        assert_eq!(parse_duration("1h 30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(parse_duration("0.5"), Ok(Duration::from_millis(500)));
        assert!(parse_duration("-3").is_err());
        assert!(parse_duration("soon").is_err());
        assert!(Time::UNIX_EPOCH + parse_duration("9999999y").unwrap() > Time::UNIX_EPOCH);
    }
}

//! Reads the times that files state, in every usual spelling, and checks them against the mtime.

use chrono::{DateTime, Datelike, Local, MappedLocalTime, NaiveDateTime, TimeDelta, TimeZone, Utc};
use serde_json::Value;

use super::json::{self, Object};
use crate::model::time::Time;

/// A stamp in whole seconds this near the mtime means the moment of writing.
const ROUNDING: TimeDelta = TimeDelta::seconds(2);
/// File systems read a coarse clock, so a true stamp can be this much later than the mtime.
const CLOCK_TICK: TimeDelta = TimeDelta::milliseconds(100);
/// An epoch above this counts milliseconds, or something finer.
pub const MAX_EPOCH_SECONDS: f64 = 1e11;

/// Gives the instants that a time without a zone can mean.
pub type Zone = fn(&NaiveDateTime) -> MappedLocalTime<Time>;

/// What it takes to read the times in one file.
#[derive(Clone, Copy)]
pub struct Clock {
    pub modified: Time,
    pub zone: Zone,
}

impl Clock {
    pub fn local(modified: Time) -> Self {
        Self { modified, zone: |naive| Local.from_local_datetime(naive).map(|time| time.to_utc()) }
    }

    /// The first usable time among these fields, never later than the file itself.
    pub fn first(self, object: &Object, names: &[&str]) -> Option<Time> {
        json::fields(object, names).find_map(|(key, value)| self.read(key, value))
    }

    pub fn read(self, key: &str, value: &Value) -> Option<Time> {
        let text = json::scalar(value)?;
        let stated = match json::number(value) {
            Some(number) => epoch(number),
            None => self.calendar(&text, says_utc(key)),
        };
        // Zero and Go's year 1 mean "not set".
        let stated = stated.filter(|time| time.year() >= 2000)?;
        // A stamp with a fraction is kept: in a shared file the mtime may be another writer's.
        let whole = stated.timestamp_subsec_nanos() == 0 && !text.contains('.');
        let ahead = stated - self.modified;
        Some(if ahead > CLOCK_TICK || whole && ahead >= -ROUNDING { self.modified } else { stated })
    }

    fn calendar(self, text: &str, utc: bool) -> Option<Time> {
        if let Ok(time) = DateTime::parse_from_rfc2822(text) {
            return Some(time.to_utc());
        }
        let text = text.to_ascii_uppercase().replace(',', ".");
        let (naive, zone) = FORMATS
            .iter()
            .find_map(|format| NaiveDateTime::parse_and_remainder(&text, format).ok())?;
        match zone.trim() {
            "" if !utc => self.in_zone(&naive),
            zone => Some(naive.and_utc() - offset(zone)?),
        }
    }

    /// When clocks go back an hour repeats, and the mtime says which was meant. An hour that
    /// clocks skip was not written in this zone, so it says nothing.
    fn in_zone(self, naive: &NaiveDateTime) -> Option<Time> {
        match (self.zone)(naive) {
            MappedLocalTime::Ambiguous(a, b) if a.max(b) <= self.modified + ROUNDING => {
                Some(a.max(b))
            }
            MappedLocalTime::Ambiguous(a, b) => Some(a.min(b)),
            other => other.single(),
        }
    }
}

/// Only orders that start with the year: `01/02/2026` could be either of two days.
const FORMATS: &[&str] = &[
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y/%m/%d %H:%M:%S%.f",
    "%Y%m%dT%H%M%S%.f",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%d %H:%M",
];

pub fn says_utc(key: &str) -> bool {
    key.to_ascii_lowercase().contains("utc")
}

fn epoch(number: f64) -> Option<Time> {
    let per_second = [1.0, 1e3, 1e6, 1e9].into_iter().find(|n| number / n < MAX_EPOCH_SECONDS)?;
    Time::from_timestamp_micros((number * (1e6 / per_second)).round() as i64)
}

/// Reads `Z`, `UTC`, `+10`, `+1000`, `+10:00`, `UTC+10` and `+00:00Z`.
fn offset(zone: &str) -> Option<TimeDelta> {
    let marks = ["UTC", "GMT", "Z"];
    let zone = marks.iter().fold(zone, |z, mark| z.trim_start_matches(mark).trim_end_matches(mark));
    let zone = zone.trim();
    if zone.is_empty() {
        return Some(TimeDelta::zero());
    }
    let midnight = DateTime::parse_from_str(&format!("1970-01-01 0:0 {zone}"), "%F %R %#z").ok()?;
    Some(DateTime::<Utc>::UNIX_EPOCH - midnight.to_utc())
}

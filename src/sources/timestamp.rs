//! Reads the times that files state, in every usual spelling, and checks them against the mtime.

use chrono::{
    DateTime, Datelike, Local, MappedLocalTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat,
    TimeDelta, TimeZone, Utc,
};
use serde_json::Value;

use super::json::{self, Object};
use crate::model::{Time, only};

/// A stamp in whole seconds this near the mtime means the moment of writing.
const ROUNDING: TimeDelta = TimeDelta::seconds(2);
/// File systems read a coarse clock, so a true stamp can be this much later than the mtime.
const CLOCK_TICK: TimeDelta = TimeDelta::milliseconds(100);
/// An epoch above this counts milliseconds, or something finer.
const MAX_EPOCH_SECONDS: f64 = 1e11;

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
        let stated = self.stated(key, value)?;
        // A stamp with a fraction is kept: in a shared file the mtime may be another writer's.
        let whole = stated.timestamp_subsec_nanos() == 0 && !value.to_string().contains('.');
        let ahead = stated - self.modified;
        Some(if ahead > CLOCK_TICK || whole && ahead >= -ROUNDING { self.modified } else { stated })
    }

    /// The time as it is written, for one that need not be that of the file's last change.
    pub fn stated(self, key: &str, value: &Value) -> Option<Time> {
        // Windows PowerShell writes `/Date(1768507020000)/`, at times as the `value` of an object.
        let value = value.get("value").unwrap_or(value);
        let wrapped =
            || json::string(value)?.strip_prefix("/Date(")?.strip_suffix(")/")?.parse().ok();
        let stated = match json::number(value).or_else(wrapped) {
            Some(number) => epoch(number),
            None => self.calendar(json::string(value)?, says_utc(key)),
        };
        // Zero and Go's year 1 mean "not set".
        stated.filter(|time| time.year() >= 2000)
    }

    fn calendar(self, text: &str, utc: bool) -> Option<Time> {
        if let Ok(time) = DateTime::parse_from_rfc2822(text) {
            return Some(time.to_utc());
        }
        let text = text.to_ascii_uppercase().replace(',', ".");
        let whole = |format: &&str| NaiveDateTime::parse_and_remainder(&text, format).ok();
        let of_date = || NaiveDateTime::parse_from_str(&text, DATE_COMMAND).ok();
        let (naive, zone) = (date_and_time(&text).or_else(|| FORMATS.iter().find_map(whole)))
            .or_else(|| Some((of_date()?, "UTC")))?;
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

// In these formats a full stop also stands for a comma.
const FORMATS: &[&str] =
    &["%Y-%m-%dT%H:%M:%S%.f", "%Y%m%dT%H%M%S%.f", "%Y-%m-%dT%H:%M", "%a %b %e %T %Y"];
const DATE_COMMAND: &str = "%a %b %e %T UTC %Y";
const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d. %Y",
    "%A. %B %d. %Y",
];
const TIMES: &[&str] = &["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// A date that can be read in only one way, as `01/02/2026` cannot, then a time, and what is left.
fn date_and_time(text: &str) -> Option<(NaiveDateTime, &str)> {
    let dates = DATES.iter().filter_map(|format| NaiveDate::parse_and_remainder(text, format).ok());
    let mut dates: Vec<_> = dates.filter(|(date, _)| date.year() >= 1000).collect();
    dates.dedup();
    let (date, rest) = only(dates)?;
    let rest = rest.trim_start_matches('.').strip_prefix(' ')?;
    let (time, zone) =
        TIMES.iter().find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?;
    Some((date.and_time(time), zone))
}

/// Whether a value is someone's try at a time, and no placeholder.
pub fn is_meant_as_time(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.bytes().filter(u8::is_ascii_digit).count() >= 6)
}

fn says_utc(key: &str) -> bool {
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

pub fn rfc3339(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// A time spelled as `old` is, since the scripts that read the file can parse only that.
pub fn time_like(time: Time, key: &str, old: &Value) -> Value {
    match old.as_f64() {
        Some(epoch) if epoch >= MAX_EPOCH_SECONDS => return time.timestamp_millis().into(),
        Some(_) if old.is_f64() => return (time.timestamp_millis() as f64 / 1e3).into(),
        Some(_) => return time.timestamp().into(),
        None => {}
    }
    let old = old.as_str().unwrap_or_default();
    let naive =
        if says_utc(key) { time.naive_utc() } else { time.with_timezone(&Local).naive_local() };
    let formats = ["%FT%T", "%F %T", "%FT%T%.6f", "%F %T%.6f", "%FT%T%.3f", "%F %T%.3f"];
    match formats.iter().find(|format| NaiveDateTime::parse_from_str(old, format).is_ok()) {
        Some(format) => naive.format(format).to_string().into(),
        None => rfc3339(time).into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::sources::samples::{at, clock, clocks, now};

    #[test]
    fn every_spelling_with_a_zone_means_the_same_everywhere() {
        let spellings = json!([
            "2026-01-15T19:57:00Z",
            "2026-01-15t19:57:00z",
            "2026-01-15 19:57:00+00:00",
            "2026-01-16T05:57:00+1000",
            "2026-01-16 05:57:00 +10",
            "2026-01-16 01:42 UTC+05:45",
            "2026-01-15T11:57:00.0000000-08:00",
            "2026-01-15T19:57:00,000+00:00Z",
            "2026-01-15 19:57:00 UTC",
            "2026/01/15 19:57:00 GMT",
            "20260115T195700Z",
            "Thu, 15 Jan 2026 19:57:00 GMT",
            "Thu Jan 15 19:57:00 UTC 2026",
            "1/15/2026 7:57:00 PM UTC",
            "15/01/2026 19:57 Z",
            "15.01.2026 20:57:00 +01:00",
            "15-Jan-2026 19:57:00 UTC",
            "Thursday, January 15, 2026 7:57 pm GMT",
            "/Date(1768507020000)/",
            {"value": "/Date(1768507020000)/", "DisplayHint": 2},
            " 1768507020 ",
            1768507020,
            1768507020.0,
            1768507020000u64,
            1768507020000000u64,
            1768507020000000000u64
        ]);
        for (clock, _) in clocks() {
            for spelling in spellings.as_array().unwrap() {
                assert_eq!(clock.read("time", spelling), Some(at("19:57:00")), "{spelling}");
            }
        }
    }

    #[test]
    fn a_time_without_a_zone_is_local_unless_the_key_says_utc() {
        let naive = json!("2026-01-15 11:10:00");
        for (clock, earlier) in clocks() {
            assert_eq!(clock.read("updated", &naive), Some(at("19:10:00") - earlier));
            assert_eq!(clock.read("updatedUTC", &naive), Some(at("11:10:00")));
        }
    }

    #[test]
    fn a_placeholder_or_an_ambiguous_time_says_nothing() {
        let unusable = json!([
            "",
            null,
            true,
            0,
            -5,
            1e300,
            "NaN",
            "{{now()}}",
            "$(date)",
            "2026-01-15",
            "2026-01-15 (this session)",
            "01/02/2026 10:00",
            "0001-01-01T00:00:00Z",
            "2026-01-15 11:00:00 CST",
            "2026-02-30T00:00:00Z"
        ]);
        for value in unusable.as_array().unwrap() {
            assert_eq!(clock().read("time", value), None, "{value}");
        }
    }

    #[test]
    fn the_mtime_replaces_a_future_time_and_sharpens_a_whole_second() {
        let clock = Clock { modified: at("19:00:01.700"), ..clock() };
        let read = |time| clock.read("time", &json!(format!("2026-01-15T{time}Z"))).unwrap();
        assert_eq!([read("19:00:00"), read("19:00:02"), read("23:00:00.5")], [clock.modified; 3]);
        for kept in ["18:59:59", "19:00:01.000", "19:00:01.704"] {
            assert_eq!(read(kept), at(kept));
        }
    }

    #[test]
    fn the_mtime_settles_a_repeated_hour_and_a_skipped_hour_says_nothing() {
        let repeated: Zone = |_| MappedLocalTime::Ambiguous(at("08:30:00"), at("09:30:00"));
        let read = |zone, modified| {
            Clock { modified: at(modified), zone }.read("time", &json!("2026-01-15 01:30:00"))
        };
        assert_eq!(read(repeated, "08:40:00"), Some(at("08:30:00")));
        assert_eq!(read(repeated, "09:40:00"), Some(at("09:30:00")));
        assert_eq!(read(|_| MappedLocalTime::None, "09:40:00"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_time_is_later_than_its_file(
            text in "[-+]?[0-9]{1,6}-0[1-9]-1[0-9][T ]2[0-3]:59:[56]0[-+:Z0-9é]{0,6}|[0-9e.-]{1,22}",
        ) {
            let time = clock().read("time", &json!(text));
            prop_assert!(time.is_none_or(|time| time <= now() + CLOCK_TICK));
        }
    }
}

//! One watched file: parsed when it changes, and remembered for a while when it breaks.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::{Time, age};
use crate::os::{Links, Stamp, file};

/// Long enough for any writer to finish a file that it is rewriting or replacing.
pub const GRACE: Duration = Duration::from_secs(5);
/// The coarsest mtime in use. A second write within it can leave the stamp as it was.
const STAMP_RESOLUTION: Duration = Duration::from_secs(2);

pub struct Cached<T> {
    value: Option<T>,
    fault: Option<Error>,
    seen: Option<Seen>,
    /// When the file stopped being good.
    lost: Option<Time>,
    settling: bool,
}

/// The content that was last parsed.
struct Seen {
    stamp: Stamp,
    hash: u64,
    /// The file was old enough when it was read for any later write to change its stamp.
    conclusive: bool,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self { value: None, fault: None, seen: None, lost: None, settling: false }
    }
}

impl<T> Cached<T> {
    /// Brings the value up to date, and says whether it or the fault changed.
    ///
    /// A broken file keeps its last good value for `keep`. A missing file is no fault, and keeps
    /// it for [`GRACE`] at most.
    pub fn refresh(
        &mut self,
        path: &Path,
        now: Time,
        keep: Duration,
        parse: impl FnOnce(&[u8], Stamp) -> Result<T, String>,
    ) -> bool {
        let old_fault = self.fault.clone();
        let renewed = self.load(path, now, parse).unwrap_or_else(|fault| {
            (self.seen, self.fault) = (None, Some(fault));
            false
        });
        let good = self.seen.is_some() && self.fault.is_none();
        self.lost = (!good).then(|| self.lost.map_or(now, |lost| lost.min(now)));
        let keep = if self.fault.is_some() { keep } else { keep.min(GRACE) };
        let overdue = self.lost.is_some_and(|lost| age(lost, now) >= keep);
        let expired = self.value.take_if(|_| overdue).is_some();
        self.settling = !good && self.value.is_some() && keep != Duration::MAX;
        renewed || expired || self.fault != old_fault
    }

    pub fn value(&self) -> Option<&T> {
        self.value.as_ref()
    }

    pub fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }

    /// Holds a last good value that will expire, so it should be refreshed again soon.
    pub fn is_settling(&self) -> bool {
        self.settling
    }

    /// True if there is a new value. An `Err` is a file that could not be read, to be tried again.
    fn load(
        &mut self,
        path: &Path,
        now: Time,
        parse: impl FnOnce(&[u8], Stamp) -> Result<T, String>,
    ) -> Result<bool> {
        if self.seen.as_ref().is_some_and(|s| s.conclusive && Stamp::of(path) == Some(s.stamp)) {
            return Ok(false);
        }
        let Some((bytes, stamp)) = file::read(path, Links::Follow)? else {
            (self.seen, self.fault) = (None, None);
            return Ok(false);
        };
        let mut hasher = DefaultHasher::new();
        hasher.write(&bytes);
        let hash = hasher.finish();
        let conclusive = age(stamp.modified, now) > STAMP_RESOLUTION;
        let before = self.seen.replace(Seen { stamp, hash, conclusive });
        if before.is_some_and(|seen| (seen.stamp, seen.hash) == (stamp, hash)) {
            return Ok(false);
        }
        match parse(&bytes, stamp) {
            Ok(value) => (self.value, self.fault) = (Some(value), None),
            Err(cause) => self.fault = Some(Error::in_file(path, cause)),
        }
        Ok(self.fault.is_none())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::PathBuf;

    use super::*;
    use crate::sources::samples::{at, now, write};

    struct Watched {
        path: PathBuf,
        cached: Cached<u32>,
        keep: Duration,
        _dir: tempfile::TempDir,
    }

    impl Watched {
        /// Starts with the good value 1.
        fn new(keep: Duration) -> Self {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("number");
            let mut watched = Self { path, cached: Cached::default(), keep, _dir: dir };
            assert!(!watched.refresh(0), "a file that never was is no change");
            watched.write("1");
            assert!(watched.refresh(0));
            watched
        }

        fn write(&self, text: &str) {
            write(&self.path, text, at("19:00:00") + Duration::from_secs(text.len() as u64));
        }

        fn refresh(&mut self, second: u64) -> bool {
            let parse =
                |bytes: &[u8], _| serde_json::from_slice(bytes).or(Err("is no number".into()));
            self.cached.refresh(&self.path, now() + Duration::from_secs(second), self.keep, parse)
        }

        fn state(&self) -> (Option<u32>, bool, bool) {
            (self.cached.value().copied(), self.cached.fault().is_some(), self.cached.is_settling())
        }
    }

    #[test]
    fn an_unchanged_file_is_not_parsed_again() {
        let Watched { path, mut cached, _dir, .. } = Watched::new(GRACE);
        assert!(!cached.refresh(&path, now(), GRACE, |_, _| Ok(2)));
        assert_eq!(cached.value(), Some(&1));
    }

    #[test]
    fn a_broken_file_is_named_at_once_and_keeps_its_value_for_a_while() {
        let mut file = Watched::new(GRACE);
        file.write("junk");
        assert!(file.refresh(10));
        assert!(file.cached.fault().unwrap().message.ends_with("number: is no number"));
        file.write("more junk");
        assert!(!file.refresh(14));
        assert_eq!(file.state(), (Some(1), true, true));
        assert!(file.refresh(15));
        assert_eq!(file.state(), (None, true, false));
        file.write("22");
        assert!(file.refresh(16));
        assert_eq!(file.state(), (Some(22), false, false));
    }

    #[test]
    fn a_value_kept_without_limit_still_goes_with_its_file() {
        let mut file = Watched::new(Duration::MAX);
        file.write("");
        assert!(file.refresh(10) && !file.refresh(1000));
        assert_eq!(file.state(), (Some(1), true, false));
        file.write("22");
        assert!(file.refresh(1000));
        fs::remove_file(&file.path).unwrap();
        assert!(!file.refresh(1001));
        assert_eq!(file.state(), (Some(22), false, true));
        assert!(file.refresh(1006));
        assert_eq!(file.state(), (None, false, false));
    }

    #[test]
    fn an_unreadable_file_is_tried_again() {
        let mut file = Watched::new(Duration::ZERO);
        fs::remove_file(&file.path).unwrap();
        fs::create_dir(&file.path).unwrap();
        assert!(file.refresh(1) && !file.refresh(2));
        assert_eq!(file.state(), (None, true, false));
        fs::remove_dir(&file.path).unwrap();
        file.write("3");
        assert!(file.refresh(3));
        assert_eq!(file.state(), (Some(3), false, false));
    }

    #[test]
    fn a_second_write_within_one_tick_of_the_clock_is_seen() {
        let mut file = Watched::new(GRACE);
        write(&file.path, "2", now());
        assert!(file.refresh(0));
        write(&file.path, "3", now());
        file.cached.seen.as_mut().unwrap().stamp = Stamp::of(&file.path).unwrap();
        assert!(file.refresh(0) && !file.refresh(0));
        assert_eq!(file.cached.value(), Some(&3));
    }
}

//! One watched file: parsed when it changes, and remembered for a while when it breaks.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::time::{Time, age};
use crate::os::file::{self, Links, Stamp};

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

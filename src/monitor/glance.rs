//! Follows a folder without a watch. While nothing changes, a look costs one `stat` for the folder
//! and one for each file in it that matters.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::model::{Time, age};
use crate::os::{CLOCK_SLACK, Stamp, file};

#[derive(Default)]
pub(super) struct Glance {
    /// The folder's own, when its names were last read.
    listed: Option<Stamp>,
    /// A folder has no stamp here, since only its being there counts.
    entries: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Glance {
    /// Has the next look read the names again, as others may matter now.
    pub fn forget_names(&mut self) {
        self.listed = None;
    }

    /// The paths that matter and have come, gone or changed since the last look.
    pub fn look(&mut self, dir: &Path, matters: impl Fn(&Path) -> bool, now: Time) -> Vec<PathBuf> {
        let stamp = Stamp::of(dir);
        let paths: Vec<_> = if stamp.is_some() && stamp == self.listed {
            self.entries.keys().cloned().collect()
        } else {
            // A folder that is missing or closed to us is left to the rescan.
            let names = file::raw_names(dir).unwrap_or_default().into_iter();
            names.map(|name| dir.join(name)).filter(|path| matters(path)).collect()
        };
        // A change in the same tick of the file system's clock would leave the stamp as it is.
        self.listed = stamp.filter(|stamp| age(stamp.modified, now) > CLOCK_SLACK);
        let entry = |path: PathBuf| {
            let meta = path.metadata().ok().filter(|meta| !meta.is_dir());
            (path, meta.as_ref().map(Stamp::from))
        };
        let mut old = std::mem::replace(&mut self.entries, paths.into_iter().map(entry).collect());
        let changed = self.entries.iter().filter(|(path, new)| old.remove(*path) != Some(**new));
        let changed: Vec<_> = changed.map(|(path, _)| path.clone()).collect();
        changed.into_iter().chain(old.into_keys()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_look_tells_once_of_each_change_that_matters() {
        let dir = tempfile::tempdir().unwrap();
        let [file, folder, noise] = ["file", "folder", "noise"].map(|name| dir.path().join(name));
        let mut glance = Glance::default();
        let mut look = |at| glance.look(dir.path(), |path| path != noise, at);
        let (early, late) = (Time::UNIX_EPOCH, crate::os::now() + Duration::from_secs(3600));

        fs::write(&file, "1").unwrap();
        fs::create_dir(&folder).unwrap();
        assert_eq!(look(early), [file.clone(), folder.clone()]);
        fs::write(&noise, "1").unwrap();
        fs::write(folder.join("inner"), "1").unwrap();
        assert!(look(early).is_empty());
        fs::remove_dir_all(&folder).unwrap();
        assert_eq!(look(late), [folder]);
        fs::write(&file, "22").unwrap();
        assert_eq!(look(late), [file]);
        assert!(look(late).is_empty());
    }
}

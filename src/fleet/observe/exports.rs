//! Follows the beads exports that have agents' issues. They are never written.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::fleet::context::RoundContext;
use crate::model::{Record, Registry};
use crate::os::Stamp;
use crate::os::file::folder_of;
use crate::sources::{Issue, beads};

#[derive(Default)]
pub struct Export {
    /// The file as it was when these ids were looked for.
    read: Option<(Stamp, HashSet<String>)>,
    pub issues: HashMap<String, Issue>,
    pub fault: Option<Error>,
    has_folder: bool,
}

impl Export {
    pub fn exists(&self) -> bool {
        self.read.is_some()
    }

    fn refresh(self, path: &Path, wanted: &HashSet<&str>) -> Self {
        let Some(stamp) = Stamp::of(path) else {
            return Self { has_folder: folder_of(path).is_dir(), ..Self::default() };
        };
        let is_current = |(seen, ids): &(Stamp, HashSet<String>)| {
            *seen == stamp && wanted.iter().all(|&id| ids.contains(id))
        };
        if self.read.as_ref().is_some_and(is_current) {
            return self;
        }
        let read = Some((stamp, wanted.iter().map(|&id| id.into()).collect()));
        let mut issues = HashMap::new();
        let fault = beads::read(path, wanted, &mut issues).err();
        Self { read, issues, fault, has_folder: true }
    }
}

pub fn refresh(exports: &mut BTreeMap<PathBuf, Export>, registry: &Registry, cx: &RoundContext) {
    let mut wanted = BTreeMap::<_, HashSet<_>>::new();
    for record in &registry.agents {
        let forgotten = record.ended().is_some_and(|at| cx.age(at) > cx.settings.forget);
        let Some(id) = record.beads.as_deref().filter(|_| !forgotten) else { continue };
        for path in exports_of(record) {
            wanted.entry(path).or_default().insert(id);
        }
    }
    let mut old = std::mem::take(exports);
    for (path, ids) in wanted {
        let export = old.remove(&path).unwrap_or_default().refresh(&path, &ids);
        exports.insert(path, export);
    }
}

/// For an agent whose project has beads, but no export of them.
pub fn missing(record: &Record, exports: &BTreeMap<PathBuf, Export>) -> Option<String> {
    let paths = exports_of(record.beads.as_ref().filter(|_| record.is_present()).map(|_| record)?);
    let is_missing = |path: &PathBuf| exports.get(path).is_some_and(|export| !export.exists());
    let path = paths
        .iter()
        .find(|path| exports.get(*path).is_some_and(|export| export.has_folder))
        .filter(|_| paths.iter().all(is_missing))?;
    Some(format!(
        "{} is missing, so no beads phase is known; run `bd config set export.auto true` there",
        path.display()
    ))
}

/// In a git worktree, bd may keep to the export of the main checkout.
pub fn exports_of(record: &Record) -> Vec<PathBuf> {
    let dirs = record.place.iter().flat_map(|place| [&*place.folder, &place.project, place.home()]);
    let mut paths: Vec<_> = dirs.map(beads::export_path).collect();
    paths.dedup();
    paths
}

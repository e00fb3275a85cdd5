//! The git branch of each folder that an agent is in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::model::Record;
use crate::os::place;

#[derive(Default)]
pub struct Branches(HashMap<PathBuf, Option<String>>);

impl Branches {
    pub fn of(&self, folder: &Path) -> Option<&str> {
        self.0.get(folder)?.as_deref()
    }

    /// Reads those of these agents' folders, each once.
    pub fn read<'a>(records: impl Iterator<Item = &'a Record>) -> Self {
        let mut branches = HashMap::new();
        for folder in records.filter_map(|record| Some(&record.place.as_ref()?.folder)) {
            branches.entry(folder.clone()).or_insert_with(|| place::branch(folder));
        }
        Self(branches)
    }

    pub fn update(&mut self, newer: Self) {
        self.0.extend(newer.0);
    }
}

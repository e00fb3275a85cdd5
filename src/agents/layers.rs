//! All the settings files that a CLI reads: an administrator's, a project's and the user's.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::hooks::at_path;
use crate::error::Error;

pub struct Layer {
    pub path: PathBuf,
    pub is_managed: bool,
    pub settings: Value,
}

/// Those that exist, the highest in rank first.
#[derive(Default)]
pub struct Layers {
    pub all: Vec<Layer>,
    /// One for each file that cannot be read.
    pub faults: Vec<Error>,
}

impl Layers {
    /// Each value at a dotted path. The first is in force, unless the CLI joins them.
    pub fn each<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a Layer, &'a Value)> {
        let values = self.all.iter().map(move |layer| (layer, at_path(&layer.settings, key)));
        values.filter(|(_, value)| !value.is_null())
    }

    /// The strings of a list that is joined from every layer.
    pub fn joined<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a Layer, &'a str)> {
        self.each(key).flat_map(|(layer, list)| strings(list).map(move |item| (layer, item)))
    }
}

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// A path in a sandbox's rule, as the folder that it covers.
pub fn covered(rule: &str) -> PathBuf {
    let rule = Path::new(rule.trim_end_matches("/**"));
    rule.strip_prefix("~").map_or_else(|_| rule.into(), |rest| crate::settings::home().join(rest))
}

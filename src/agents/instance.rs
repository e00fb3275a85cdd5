//! One way in which a CLI is started: its variables, flags and working folder, and so the
//! settings that it reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::layers::{Layer, Layers};
use super::profile::Profile;
use crate::error::{Error, Result};
use crate::model::Place;
use crate::os::{self, Links, file, place, process};
use crate::sources::{glob, text};

pub struct Instance {
    pid: Option<u32>,
    /// Without any, this process's own stand in.
    variables: BTreeMap<String, String>,
    pub place: Option<Place>,
}

impl Instance {
    /// As it would be if it were started here.
    pub fn here() -> Self {
        Self { pid: None, variables: BTreeMap::new(), place: place::current() }
    }

    pub fn running(pid: u32, place: Option<Place>) -> Self {
        Self { pid: Some(pid), variables: process::environment(pid), place }
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        match self.variables.is_empty() {
            true => os::env(name),
            false => self.variables.get(name).filter(|value| !value.is_empty()).cloned(),
        }
    }

    /// A variable that holds a path, which may be from the CLI's working folder.
    pub fn path_in(&self, name: &str) -> Option<PathBuf> {
        let from = self.place.as_ref().map(|place| place.folder.clone()).unwrap_or_default();
        Some(from.join(self.variable(name)?))
    }

    /// Where its settings are.
    pub fn folder(&self, profile: &Profile) -> PathBuf {
        profile.folder_with(|name| self.path_in(name)?.into_os_string().into_string().ok())
    }

    pub fn layers(&self, profile: &Profile, folder: &Path) -> Layers {
        let (hooks, mut layers) = (&profile.hooks, Layers::default());
        let own = hooks.plugin.is_none() && !hooks.layers.contains(&hooks.file);
        for pattern in hooks.managed.iter().chain(&hooks.layers).chain(own.then_some(&hooks.file)) {
            let is_managed = hooks.managed.contains(pattern);
            for path in paths(pattern, folder, self) {
                match parse(&path) {
                    Ok(Some(settings)) => layers.all.push(Layer { path, is_managed, settings }),
                    Ok(None) => {}
                    Err(fault) => layers.faults.push(fault),
                }
            }
        }
        layers
    }

    /// Whether it has this flag, or has this variable turned on.
    pub fn has_switch(&self, switch: &str) -> bool {
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        self.variable(switch).is_some_and(is_on)
            || switch.starts_with('-')
                && self.pid.is_some_and(|pid| process::arguments(pid).contains(&switch.into()))
    }
}

fn paths(pattern: &str, folder: &Path, instance: &Instance) -> Vec<PathBuf> {
    let choice = pattern.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    if let Some((variable, default)) = choice.and_then(|choice| choice.split_once(":-")) {
        return vec![instance.path_in(variable).unwrap_or_else(|| default.into())];
    }
    let places = instance.place.iter();
    let (starts, rest): (Vec<&Path>, _) = match pattern.split_once('/') {
        Some(("{cwd}", rest)) => (places.map(|place| &*place.folder).collect(), rest),
        Some(("{project}", rest)) => (places.map(|place| &*place.project).collect(), rest),
        Some(("{parents}", rest)) => {
            let within = places.flat_map(|place| {
                place.folder.ancestors().take_while(|dir| dir.starts_with(&place.project))
            });
            (within.collect(), rest)
        }
        _ => (vec![folder], pattern),
    };
    let found = |start: &Path| match rest.contains('*') {
        true => {
            let mut files = glob::expand(&start.join(rest)).unwrap_or_default().files;
            // Of such files, the last by name wins.
            files.sort_by(|one, other| other.cmp(one));
            files
        }
        false => vec![start.join(rest)],
    };
    starts.into_iter().flat_map(found).collect()
}

fn parse(path: &Path) -> Result<Option<Value>> {
    if !path.is_file() {
        return Ok(None);
    }
    let Some((bytes, _)) = file::read(path, Links::Follow)? else { return Ok(None) };
    let parsed = text::decode(&bytes).and_then(|text| {
        if path.extension().is_some_and(|extension| extension == "toml") {
            return toml::from_str(&text).map_err(|error| error.message().into());
        }
        let root = CstRootNode::parse(&text, &ParseOptions::default());
        root.map(|root| root.to_serde_value()).map_err(|error| error.to_string())
    });
    parsed.map_err(|cause| Error::in_file(path, cause))
}

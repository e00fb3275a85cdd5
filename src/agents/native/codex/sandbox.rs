//! Lets a command in Codex's sandbox drop mail and signals. It has writable roots, unless a
//! permission profile is selected, which has rules of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::layers::{Layer, Layers, covered, strings};
use crate::agents::native::api::{Examined, Wiring};
use crate::model::Checks;
use crate::model::check::RUN_SETUP;
use crate::sources::toml_list::{add_pair, remove_pair};

const PROFILE: &str = "default_permissions";
const MODE: &str = "sandbox_mode";
const WRITE: &str = "write";

/// Grants the folders in the profile that this file selects. A rule that the user has for one stays.
pub fn grant(source: &str, wiring: &Wiring) -> Result<String, String> {
    let mut text = revoke_if(source, wiring, |folder| !wiring.drop_folders.contains(&folder))?;
    let config = parse(&text)?;
    // A name with a colon is built in, and takes no rules.
    if let Some(name) = config[PROFILE].as_str().filter(|name| !name.starts_with(':')) {
        for folder in wiring.drop_folders {
            if rules_of(&config, name)[folder].is_null() {
                text = add_pair(&text, &["permissions", name, "filesystem"], folder, WRITE.into())?;
            }
        }
    }
    Ok(text)
}

/// Takes back those of belfry's grants whose folder is `chosen`.
pub fn revoke_if(
    source: &str,
    wiring: &Wiring,
    chosen: impl Fn(&str) -> bool,
) -> Result<String, String> {
    let (before, after) = wiring.earlier.unwrap_or_default();
    let (theirs, later) = (grants(before)?, grants(after)?);
    let is_ours = |grant: &(String, String)| match wiring.earlier {
        Some(_) => later.contains(grant) && !theirs.contains(grant),
        None => wiring.drop_folders.contains(&grant.1.as_str()),
    };
    let mut ours = grants(source)?.into_iter().filter(|grant| is_ours(grant) && chosen(&grant.1));
    ours.try_fold(source.into(), |text: String, (name, folder)| {
        remove_pair(&text, &["permissions", &name, "filesystem"], &folder, before)
    })
}

pub fn examine(checks: &mut Checks, found: &Examined, wiring: &Wiring) {
    let choice = choice(found.layers);
    for dir in wiring.drop_folders.map(Path::new) {
        let obstacle = match choice {
            Some((_, _, "danger-full-access" | ":danger-full-access")) => continue,
            Some((layer, PROFILE, name)) => in_profile(found, layer, name, dir),
            Some((layer, _, "read-only")) => Some((
                format!("with {MODE} \"read-only\", a command"),
                format!("set it to \"workspace-write\" in {}", layer.path.display()),
            )),
            _ => in_roots(found, dir),
        };
        if let Some((who, fix)) = obstacle {
            checks.fail("sandbox", format!("{who} cannot write {}", dir.display()), fix);
        } else if !dir.is_dir() {
            checks.fail("sandbox", format!("{} does not exist", dir.display()), RUN_SETUP);
        }
    }
    // Reading is not granted, since the folder also holds mail and copies of settings.
    if let Some(((_, PROFILE, name), state)) =
        choice.zip(Path::new(wiring.drop_folders[0]).parent())
        && !matches!(access(&rules(found.layers, name), state), Some("read" | WRITE))
    {
        let message = format!(
            "the permission profile {name:?} cannot read {}, so `send` and `notify` know no agent",
            state.display()
        );
        checks.tip("sandbox", message, rule_to_put(name, state, "read"));
    }
    checks.otherwise_ok("sandbox", "it can drop mail and signals");
}

/// The highest layer that names a profile or a mode decides, and within one the profile does.
/// Requirements only give a default, but a list of allowed profiles there rules out any mode.
fn choice(layers: &Layers) -> Option<(&Layer, &'static str, &str)> {
    let needs_profile = layers.each("allowed_permission_profiles").any(|(at, _)| at.is_managed);
    let keys = if needs_profile { &[PROFILE][..] } else { &[PROFILE, MODE] };
    let named = layers.all.iter().filter_map(|layer| {
        keys.iter().find_map(|&key| Some((layer, key, layer.settings[key].as_str()?)))
    });
    named.min_by_key(|(layer, ..)| layer.is_managed)
}

/// Who cannot write the folder, and the fix.
fn in_roots(found: &Examined, dir: &Path) -> Option<(String, String)> {
    let fix = match found.layers.each("sandbox_workspace_write.writable_roots").next() {
        Some((_, roots)) if strings(roots).any(|root| dir.starts_with(covered(root))) => {
            return None;
        }
        Some((layer, _)) if found.is_outranked_by(layer) => {
            format!("add it to writable_roots in {}", layer.path.display())
        }
        _ => RUN_SETUP.into(),
    };
    Some(("a sandboxed command".into(), fix))
}

fn in_profile(found: &Examined, layer: &Layer, name: &str, dir: &Path) -> Option<(String, String)> {
    let rules = rules(found.layers, name);
    if access(&rules, dir) == Some(WRITE) {
        return None;
    }
    let fix = if name.starts_with(':') {
        format!(
            "add [permissions.mine] with `extends = {name:?}` to {}, make {PROFILE} \"mine\" \
             there, and {RUN_SETUP}",
            layer.path.display()
        )
    } else if layer.path == found.path && !rules.contains_key(dir) {
        RUN_SETUP.into()
    } else {
        rule_to_put(name, dir, WRITE)
    };
    Some((format!("the permission profile {name:?} of {}", layer.path.display()), fix))
}

fn rule_to_put(profile: &str, dir: &Path, access: &str) -> String {
    format!("put `{dir:?} = {access:?}` under [permissions.{profile}.filesystem]")
}

/// The closest rule holds.
fn access<'a>(rules: &BTreeMap<PathBuf, &'a str>, dir: &Path) -> Option<&'a str> {
    dir.ancestors().find_map(|dir| rules.get(dir)).copied()
}

/// The access that a profile gives to each path, with what it has from the profiles it extends.
fn rules<'a>(layers: &'a Layers, name: &'a str) -> BTreeMap<PathBuf, &'a str> {
    let settings = || layers.all.iter().map(|layer| &layer.settings);
    let parent =
        |name: &&str| settings().find_map(|all| all["permissions"][*name]["extends"].as_str());
    // Profiles can extend each other in a circle.
    let line = std::iter::successors(Some(name), parent).take(32);
    let mut rules = BTreeMap::new();
    for table in line.clone().flat_map(|name| settings().map(move |all| rules_of(all, name))) {
        for (path, rule) in entries(table) {
            let path = covered(if path == ":root" { "/" } else { path });
            let below = entries(rule).map(|(below, rule)| (path.join(below), rule));
            for (path, access) in below.chain([(path.clone(), rule)]) {
                if let Some(access) = access.as_str() {
                    rules.entry(path).or_insert(access);
                }
            }
        }
    }
    if line.last().is_some_and(|name| name.starts_with(':')) {
        rules.entry("/".into()).or_insert("read");
    }
    rules
}

/// Each profile and folder that a file makes writable.
fn grants(source: &str) -> Result<Vec<(String, String)>, String> {
    let config = parse(source)?;
    let grants = entries(&config["permissions"]).flat_map(|(name, profile)| {
        let writable = entries(&profile["filesystem"]).filter(|(_, access)| *access == WRITE);
        writable.map(move |(folder, _)| (name.into(), folder.into()))
    });
    Ok(grants.collect())
}

fn rules_of<'a>(config: &'a Value, profile: &str) -> &'a Value {
    &config["permissions"][profile]["filesystem"]
}

fn entries(table: &Value) -> impl Iterator<Item = (&str, &Value)> {
    table.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn parse(source: &str) -> Result<Value, String> {
    toml::from_str(source).map_err(|cause| cause.message().into())
}

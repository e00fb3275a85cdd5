//! Settings, in any file that a CLI reads, that turn belfry's hooks off or shut its commands in.

use std::path::Path;

use serde_json::Value;

use crate::agents::layers::{Layer, Layers, covered};
use crate::agents::native::Handler;
use crate::agents::{Instance, Profile};
use crate::model::Checks;
use crate::model::check::RUN_SETUP;
use crate::setup::agent::Installed;

/// False if something turns the hooks off. `who` names the instance.
pub fn switches(
    checks: &mut Checks,
    agent: &Profile,
    layers: &Layers,
    (who, instance): (&str, &Instance),
    handlers: &[Handler],
) -> bool {
    let hooks = &agent.hooks;
    let anywhere = hooks.off_when.iter().map(|(key, off)| (key, off, false));
    let managed = hooks.off_when_managed.iter().map(|(key, off)| (key, off, true));
    let by_value = anywhere.chain(managed).filter_map(|(key, off, only_managed)| {
        let (layer, value) = layers.each(key).find(|(at, _)| at.is_managed || !only_managed)?;
        let is_off = value == off || as_list(off).iter().any(|off| as_list(value).contains(off));
        is_off.then_some((key, layer))
    });
    let is_ours = |(_, name): &(&Layer, &str)| {
        handlers.iter().any(|own| own.json["name"] == *name || own.json["command"] == *name)
    };
    let by_name = hooks
        .off_list
        .iter()
        .flat_map(|key| layers.joined(key).filter(is_ours).map(move |(layer, _)| (key, layer)));
    let before = checks.all.len();
    for (key, layer) in by_value.chain(by_name) {
        let path = layer.path.display();
        let fix = match layer.is_managed {
            true => format!("ask whoever manages {path} to allow them"),
            false => format!("change it in {path}"),
        };
        checks.fail("hooks", format!("{key} in {path} turns belfry's hooks off"), fix);
    }
    for switch in hooks.off_switches.iter().filter(|switch| instance.has_switch(switch)) {
        let message = format!("{switch} turns belfry's hooks off for {who}");
        checks.fail("hooks", message, format!("start {} without it", agent.program()));
    }
    checks.all.len() == before
}

/// Checks the sandbox that its profile describes, if that is on.
pub fn sandbox(checks: &mut Checks, installed: &Installed, layers: &Layers, folders: &[String]) {
    let Some(sandbox) = &installed.profile.hooks.sandbox else { return };
    if layers.each(&sandbox.on).next().is_none_or(|(_, on)| *on != true) {
        return;
    }
    if installed.release.as_ref().is_ok_and(|release| *release < sandbox.since) {
        let message = format!("{installed} is too old to let a sandboxed command drop mail");
        return checks.fail("sandbox", message, format!("upgrade it to {}", sandbox.since));
    }
    for dir in folders.iter().map(Path::new) {
        let rule_in = |key| layers.joined(key).find(|(_, rule)| dir.starts_with(covered(rule)));
        let message = format!("a sandboxed command cannot write {}", dir.display());
        if let Some((layer, rule)) = rule_in(&sandbox.deny) {
            let fix = format!("take {rule} out of {} in {}", sandbox.deny, layer.path.display());
            checks.fail("sandbox", message, fix);
        } else if rule_in(&sandbox.allow).is_none() {
            checks.fail("sandbox", message, RUN_SETUP);
        } else if !dir.is_dir() {
            checks.fail("sandbox", format!("{} does not exist", dir.display()), RUN_SETUP);
        }
    }
    checks.otherwise_ok("sandbox", "it can drop mail and signals");
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

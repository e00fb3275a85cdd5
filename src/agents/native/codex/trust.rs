//! Codex runs a hook only once the user has trusted it, and notes that in its `config.toml`.

use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::agents::native::api::{Examined, Handler};
use crate::model::Checks;
use crate::os::Stamp;

pub const TRUST: &str = "restart codex and trust belfry's hooks at \"Hooks need review\"";

pub fn examine(checks: &mut Checks, config: &toml::Table, found: &Examined) {
    let Examined { hook_file: file, handlers: entries, heard, .. } = *found;
    // Another release may hash differently. An event since the last edit then settles it.
    let proven = Stamp::of(file).is_some_and(|file| heard > Some(file.modified));
    let (mut untrusted, mut disabled) = (Vec::new(), Vec::new());
    for entry in entries {
        let state = |key| record(config, file, entry)?.get(key);
        let hash = state("trusted_hash").and_then(toml::Value::as_str);
        if state("enabled").and_then(toml::Value::as_bool) == Some(false) {
            disabled.push(entry.event.as_str());
        } else if !hash.is_some_and(|hash| proven || hash == identity(entry)) {
            untrusted.push(entry.event.as_str());
        }
    }
    let name = |events: Vec<&str>| match events.len() {
        count if count == entries.len() => "belfry's hooks".to_owned(),
        _ => format!("belfry's hooks for {}", events.join(", ")),
    };
    if !untrusted.is_empty() {
        checks.fail(
            "trust",
            format!("Codex skips {} until you trust them", name(untrusted)),
            TRUST,
        );
    }
    if !disabled.is_empty() {
        let fix = "turn them on with /hooks in codex";
        checks.fail("trust", format!("{} are turned off", name(disabled)), fix);
    }
    checks.otherwise_ok("trust", "you have trusted the hooks");
}

/// What Codex has noted under `FILE:event:GROUP:HANDLER`.
fn record<'a>(config: &'a toml::Table, file: &Path, entry: &Handler) -> Option<&'a toml::Value> {
    let (group, handler) = entry.position;
    let place = format!(":{}:{group}:{handler}", snake_case(&entry.event));
    let real = |path: &Path| path.canonicalize().ok();
    let is_it =
        |key: &str| key.strip_suffix(&place).is_some_and(|at| real(at.as_ref()) == real(file));
    let records = config.get("hooks")?.get("state")?.as_table()?;
    records.iter().find(|(key, _)| is_it(key)).map(|(_, record)| record)
}

/// The hash by which Codex notices that a trusted hook has changed. Its keys are sorted.
fn identity(entry: &Handler) -> String {
    let own = &entry.json;
    let handler = json!({
        "async": false, "command": own["command"], "timeout": own["timeout"], "type": "command"
    });
    let identity = json!({"event_name": snake_case(&entry.event), "hooks": [handler]});
    let digest = Sha256::digest(identity.to_string());
    digest.iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

fn snake_case(event: &str) -> String {
    let word_start = |c: char| c.is_uppercase().then_some('_');
    let marked = event.chars().flat_map(|c| word_start(c).into_iter().chain(c.to_lowercase()));
    marked.skip(1).collect()
}

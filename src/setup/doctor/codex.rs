//! What Codex needs beside its hooks: the user's trust, the title, and the sandbox's roots.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{RUN_SETUP, Report, Seen};
use crate::error::{Error, Result};
use crate::model::cli::Cli;
use crate::os::file::Stamp;
use crate::setup::agent::Installed;
use crate::setup::change;
use crate::setup::codex::{self, Drops, ROOTS, THREAD_ID, THREAD_ID_SINCE, TITLE};
use crate::setup::hooks::Entry;

pub const TRUST: &str = "restart codex and trust belfry's hooks at \"Hooks need review\"";

pub fn examine(
    report: &mut Report,
    installed: &Installed,
    drops: &Drops,
    hooks: &Value,
    entries: &[Entry],
    seen: &Seen,
) {
    match config(report, installed, drops) {
        Ok(config) => trust(report, &config, hooks, entries, seen),
        Err(error) => report.error("config", &error, "correct the file, then run `belfry setup`"),
    }
}

/// Checks `config.toml`, and returns all of it.
fn config(report: &mut Report, installed: &Installed, drops: &Drops) -> Result<toml::Table> {
    let path = codex::config_file();
    let whole = change::read(&path)?.unwrap_or_default();
    let (_, text) = change::split_bom(&whole);
    let items = |list| codex::items(list, text).map_err(|cause| Error::in_file(&path, cause));

    let no_id = "the title lacks thread-id, so events from the shared daemon match no pane";
    match items(TITLE)?.iter().any(|item| item == THREAD_ID) {
        true => report.ok("title", "it has the thread id"),
        false if installed.has(THREAD_ID_SINCE) => report.fail("title", no_id, RUN_SETUP),
        false => report.tip("title", no_id, "upgrade Codex, then run `belfry setup`"),
    }
    let roots = items(ROOTS)?;
    for dir in drops.both().map(Path::new) {
        if !roots.iter().any(|root| dir.starts_with(root)) {
            let message = format!("a sandboxed command cannot write {}", dir.display());
            report.fail("sandbox", message, RUN_SETUP);
        } else if !dir.is_dir() {
            report.fail("sandbox", format!("{} does not exist", dir.display()), RUN_SETUP);
        }
    }
    report.otherwise_ok("sandbox", "it can drop mail and signals");

    let config: toml::Table = toml::from_str(text).map_err(|cause| Error::in_file(&path, cause))?;
    let feature = |name| config.get("features")?.get(name)?.as_bool();
    if feature("hooks").or_else(|| feature("codex_hooks")) == Some(false) {
        let fix = format!("change it in {}", path.display());
        report.fail("hooks", "[features] turns hooks off", fix);
    }
    Ok(config)
}

fn trust(report: &mut Report, config: &toml::Table, hooks: &Value, entries: &[Entry], seen: &Seen) {
    let file = Cli::Codex.hook_file();
    // Another release may hash differently. An event since the last edit then settles it.
    let heard = seen.memory.heard.get(Cli::Codex.as_str());
    let proven = heard.zip(Stamp::of(&file)).is_some_and(|(heard, file)| heard.at > file.modified);
    let (mut untrusted, mut disabled) = (Vec::new(), Vec::new());
    for entry in entries {
        let state = |key| record(config, &file, entry)?.get(key);
        let hash = state("trusted_hash").and_then(toml::Value::as_str);
        if state("enabled").and_then(toml::Value::as_bool) == Some(false) {
            disabled.push(entry.event.as_str());
        } else if !hash.is_some_and(|hash| proven || hash == identity(entry, hooks)) {
            untrusted.push(entry.event.as_str());
        }
    }
    let name = |events: Vec<&str>| match events.len() {
        count if count == entries.len() => "belfry's hooks".to_owned(),
        _ => format!("belfry's hooks for {}", events.join(", ")),
    };
    if !untrusted.is_empty() {
        report.fail(
            "trust",
            format!("Codex skips {} until you trust them", name(untrusted)),
            TRUST,
        );
    }
    if !disabled.is_empty() {
        let fix = "turn them on with /hooks in codex";
        report.fail("trust", format!("{} are turned off", name(disabled)), fix);
    }
    report.otherwise_ok("trust", "you have trusted the hooks");
}

/// What Codex has noted under `FILE:event:GROUP:HANDLER`.
fn record<'a>(config: &'a toml::Table, file: &Path, entry: &Entry) -> Option<&'a toml::Value> {
    let (group, handler) = entry.position;
    let place = format!(":{}:{group}:{handler}", snake_case(&entry.event));
    let real = |path: &Path| path.canonicalize().ok();
    let is_it =
        |key: &str| key.strip_suffix(&place).is_some_and(|at| real(at.as_ref()) == real(file));
    let records = config.get("hooks")?.get("state")?.as_table()?;
    records.iter().find(|(key, _)| is_it(key)).map(|(_, record)| record)
}

/// The hash by which Codex notices that a trusted hook has changed. Its keys are sorted.
fn identity(entry: &Entry, hooks: &Value) -> String {
    let own = entry.handler(hooks);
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

//! Turns each `src/agents/profiles/KIND.toml` into JSON inside the binary, in two halves. A hook
//! runs on every tool call, and can then afford its own CLI's half without any screen rule.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const PROFILES: &str = "src/agents/profiles";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PROFILES}");
    let mut entries = Vec::new();
    for file in fs::read_dir(PROFILES)? {
        let path = file?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(kind) = name.strip_suffix(".toml") else { continue };
        let mut tables: toml::Table =
            fs::read_to_string(&path)?.parse().map_err(|e| format!("{name}: {e}"))?;
        let take = |name: &str| Some((name.to_owned(), tables.remove(name)?));
        let rules: toml::Table = ["process", "screen"].into_iter().filter_map(take).collect();
        let has_hooks = tables.contains_key("hooks");
        let (tables, rules) = (serde_json::to_string(&tables)?, serde_json::to_string(&rules)?);
        entries.push(format!(
            "BuiltIn {{ kind: {kind:?}, has_hooks: {has_hooks}, tables: {tables:?}, rules: {rules:?} }}"
        ));
    }
    entries.sort();
    let out = PathBuf::from(env::var("OUT_DIR")?).join("profiles.rs");
    Ok(fs::write(out, format!("&[{}]", entries.join(",")))?)
}

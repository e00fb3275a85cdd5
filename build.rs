//! Embeds each `src/agents/profiles/KIND.toml` as JSON, in parts, and the plugins. A hook runs on
//! every tool call, and can then afford its own CLI's tables without any screen rule.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};

#[path = "src/agents/based.rs"]
mod based;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    embed("profiles", profile)?;
    embed("plugins", |name, source| Ok(format!("({name:?}, {source:?})")))
}

/// Writes a slice with an item for each file in a folder.
fn embed(folder: &str, item: fn(&str, &str) -> Result<String>) -> Result<()> {
    println!("cargo::rerun-if-changed=src/agents/{folder}");
    let mut items = Vec::new();
    for file in fs::read_dir(format!("src/agents/{folder}"))? {
        let path = file?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // An editor's swap file or backup.
        if !name.starts_with('.') && !name.ends_with('~') {
            items.push(
                item(&name, &fs::read_to_string(&path)?).map_err(|e| format!("{name}: {e}"))?,
            );
        }
    }
    items.sort();
    let out = PathBuf::from(env::var("OUT_DIR")?).join(format!("{folder}.rs"));
    Ok(fs::write(out, format!("&[{}]", items.join(",")))?)
}

fn profile(name: &str, source: &str) -> Result<String> {
    let kind = name.trim_end_matches(".toml");
    let mut whole = with_base(source)?;
    let tables = whole.as_object_mut().ok_or("no table")?;
    let cli = tables.shift_remove("cli").unwrap_or(json!({}));
    let [process, screen] = ["process", "screen"].map(|name| json!(tables.shift_remove(name)));
    let words = screen.get("words").and_then(|words| words.as_array()).into_iter().flatten();
    let words = Vec::from_iter(words.filter_map(|word| word.as_str()));
    let named = ["conversation_variable", "daemon_variable"].iter().filter_map(|key| cli.get(key));
    let listed = cli.get("variables").and_then(|names| names.as_array()).into_iter().flatten();
    let variables = Vec::from_iter(named.chain(listed).filter_map(|name| name.as_str()));
    let has_hooks = tables.contains_key("hooks");
    let [cli, tables, process, screen] =
        [&cli, &json!(tables), &process, &screen].map(ToString::to_string);
    Ok(format!(
        "BuiltIn {{ kind: {kind:?}, has_hooks: {has_hooks}, cli: {cli:?}, tables: {tables:?}, \
         process: {process:?}, screen: {screen:?}, words: &{words:?}, \
         variables: &{variables:?} }}"
    ))
}

fn with_base(source: &str) -> Result<Value> {
    let mut own: toml::Table = source.parse()?;
    let Some(base) = own.remove("based_on") else { return Ok(json!(own)) };
    let base = base.as_str().ok_or("based_on takes a kind")?;
    let mut whole = with_base(&fs::read_to_string(format!("src/agents/profiles/{base}.toml"))?)?;
    based::lay_over(&mut whole, json!(own));
    Ok(whole)
}

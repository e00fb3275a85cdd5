//! Codex's `config.toml`. The thread id in the title ties a hook of the shared daemon to its pane,
//! and the writable roots let a sandboxed command drop mail and signals.

use std::path::PathBuf;

use super::agent::{Installed, Release};
use super::receipt::Receipt;
use super::toml_list::List;
use crate::model::cli::Cli;

pub const TITLE: List = List { table: "tui", key: "terminal_title" };
pub const ROOTS: List = List { table: "sandbox_workspace_write", key: "writable_roots" };

pub const THREAD_ID: &str = "thread-id";
pub const THREAD_ID_SINCE: Release = Release(0, 133, 0);
const WHOLE_TITLE: [&str; 3] = ["activity", "run-state", THREAD_ID];

/// The two folders that a sandbox must be able to write.
pub struct Drops {
    pub incoming: String,
    pub signals: String,
}

impl Drops {
    pub fn both(&self) -> [&str; 2] {
        [&self.incoming, &self.signals]
    }
}

pub fn config_file() -> PathBuf {
    Cli::Codex.folder().join("config.toml")
}

pub fn install(
    source: &str,
    codex: &Installed,
    drops: &Drops,
    receipt: Option<&Receipt>,
) -> Result<String, String> {
    let mut text = source.to_owned();
    let title = items(TITLE, source)?;
    if codex.has(THREAD_ID_SINCE) && !title.iter().any(|item| item == THREAD_ID) {
        for item in if title.is_empty() { &WHOLE_TITLE[..] } else { &[THREAD_ID] } {
            text = TITLE.add(&text, item)?;
        }
    }
    for root in receipt.map(|receipt| added(ROOTS, receipt)).transpose()?.unwrap_or_default() {
        if !drops.both().contains(&root.as_str()) {
            text = ROOTS.remove(&text, &root)?;
        }
    }
    for root in drops.both() {
        if !items(ROOTS, &text)?.iter().any(|item| item == root) {
            text = ROOTS.add(&text, root)?;
        }
    }
    Ok(text)
}

pub fn uninstall(source: &str, drops: &Drops, receipt: Option<&Receipt>) -> Result<String, String> {
    let Some(receipt) = receipt else { return uninstall_by_looks(source, drops) };
    let mut text = source.to_owned();
    for list in [ROOTS, TITLE] {
        let mut ours = added(list, receipt)?;
        // In a title that the user has rearranged since, the other items are theirs.
        if ours == WHOLE_TITLE && items(list, source)? != WHOLE_TITLE {
            ours = vec![THREAD_ID.into()];
        }
        text = ours.iter().try_fold(text, |text, item| list.remove(&text, item))?;
        text = list.prune(&text, receipt.text_before())?;
    }
    Ok(text)
}

/// With no receipt, only belfry's own folder shows that it has been here.
fn uninstall_by_looks(source: &str, drops: &Drops) -> Result<String, String> {
    if !items(ROOTS, source)?.contains(&drops.incoming) {
        return Ok(source.into());
    }
    let without = |list: List, ours: &[&str], text: String| {
        list.prune(&ours.iter().try_fold(text, |text, item| list.remove(&text, item))?, "")
    };
    let text = without(ROOTS, &drops.both(), source.into())?;
    if items(TITLE, source)? == WHOLE_TITLE { without(TITLE, &WHOLE_TITLE, text) } else { Ok(text) }
}

pub fn items(list: List, source: &str) -> Result<Vec<String>, String> {
    list.read(source).map(Option::unwrap_or_default)
}

fn added(list: List, receipt: &Receipt) -> Result<Vec<String>, String> {
    let before = items(list, receipt.text_before())?;
    Ok(items(list, &receipt.after)?.into_iter().filter(|item| !before.contains(item)).collect())
}

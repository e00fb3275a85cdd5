//! Codex's `config.toml`. The thread id in the title ties a hook of the shared daemon to its pane,
//! and the writable roots let a sandboxed command drop mail and signals.

use super::sandbox;
use super::trust::{self, TRUST};
use crate::agents::layers::strings;
use crate::agents::native::api::{Config, Examined, Wiring};
use crate::agents::release::Release;
use crate::model::Checks;
use crate::model::check::RUN_SETUP;
use crate::sources::toml_list::List;

const TITLE: List = List { table: "tui", key: "terminal_title" };
const ROOTS: List = List { table: "sandbox_workspace_write", key: "writable_roots" };

const THREAD_ID: &str = "thread-id";
const THREAD_ID_SINCE: Release = Release(0, 133, 0);
const WHOLE_TITLE: [&str; 3] = ["activity", "run-state", THREAD_ID];

pub struct ConfigToml;

impl Config for ConfigToml {
    fn file(&self) -> &'static str {
        "config.toml"
    }

    fn install(&self, source: &str, wiring: &Wiring) -> Result<String, String> {
        let mut text = source.to_owned();
        if wiring.release >= THREAD_ID_SINCE && !has(TITLE, source, THREAD_ID)? {
            let whole = items(TITLE, source)?.is_empty();
            for item in if whole { &WHOLE_TITLE[..] } else { &[THREAD_ID] } {
                text = TITLE.add(&text, item)?;
            }
        }
        for root in added(ROOTS, wiring.earlier.unwrap_or_default())? {
            if !wiring.drop_folders.contains(&root.as_str()) {
                text = ROOTS.remove(&text, &root)?;
            }
        }
        for root in wiring.drop_folders {
            if !has(ROOTS, &text, root)? {
                text = ROOTS.add(&text, root)?;
            }
        }
        sandbox::grant(&text, wiring)
    }

    fn uninstall(&self, source: &str, wiring: &Wiring) -> Result<String, String> {
        // With no record of `setup`, only belfry's own folder shows that it has been here.
        if wiring.earlier.is_none() && !has(ROOTS, source, wiring.drop_folders[0])? {
            return Ok(source.into());
        }
        let mut text = sandbox::revoke_if(source, wiring, |_| true)?;
        for (list, usual) in [(ROOTS, &wiring.drop_folders[..]), (TITLE, &WHOLE_TITLE)] {
            let usual = || Ok(usual.iter().map(|&item| item.into()).collect());
            let mut ours = wiring.earlier.map_or_else(usual, |earlier| added(list, earlier))?;
            // In a title that the user has rearranged since, the other items are theirs.
            if ours == WHOLE_TITLE && items(list, source)? != WHOLE_TITLE {
                let Some(_) = wiring.earlier else { continue };
                ours = vec![THREAD_ID.into()];
            }
            text = ours.iter().try_fold(text, |text, item| list.remove(&text, item))?;
            text = list.prune(&text, wiring.earlier.unwrap_or_default().0)?;
        }
        Ok(text)
    }

    fn examine(
        &self,
        checks: &mut Checks,
        found: &Examined,
        wiring: &Wiring,
    ) -> Result<(), String> {
        // These fail for a file that `setup` could not edit, and name the line.
        [TITLE, ROOTS].into_iter().try_for_each(|list| items(list, found.text).map(drop))?;
        let config: toml::Table = toml::from_str(found.text).map_err(|cause| cause.to_string())?;
        let no_id = "the title lacks thread-id, so events from the shared daemon match no pane";
        let title = found.layers.each("tui.terminal_title").next();
        match title {
            Some((_, items)) if strings(items).any(|item| item == THREAD_ID) => {
                checks.ok("title", "it has the thread id");
            }
            _ if wiring.release < THREAD_ID_SINCE => {
                checks.tip("title", no_id, "upgrade Codex, then run `belfry setup`");
            }
            Some((layer, _)) if found.is_outranked_by(layer) => {
                let fix = format!("add it to tui.terminal_title in {}", layer.path.display());
                checks.fail("title", no_id, fix);
            }
            _ => checks.fail("title", no_id, RUN_SETUP),
        }
        sandbox::examine(checks, found, wiring);
        trust::examine(checks, &config, found);
        Ok(())
    }

    fn after_setup(&self) -> &'static str {
        "Codex runs no hook until you trust it: start codex, and accept belfry's hooks at \
         \"Hooks need review\""
    }

    fn fix_for_silence(&self, has_unbound_events: bool) -> String {
        match has_unbound_events {
            true => "restart it: events do come, but match no title".into(),
            false => format!("give it a prompt; if that does not help, {TRUST}"),
        }
    }
}

fn items(list: List, source: &str) -> Result<Vec<String>, String> {
    list.read(source).map(Option::unwrap_or_default)
}

fn has(list: List, source: &str, wanted: &str) -> Result<bool, String> {
    Ok(items(list, source)?.iter().any(|item| item == wanted))
}

fn added(list: List, (before, after): (&str, &str)) -> Result<Vec<String>, String> {
    let before = items(list, before)?;
    Ok(items(list, after)?.into_iter().filter(|item| !before.contains(item)).collect())
}

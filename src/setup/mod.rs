//! Wires belfry into tmux and the agents, takes it out again, and checks every link.
//!
//! Each kind of file has a pure pair of edits, text in and text out. [`Plan`] gathers their
//! results, so that all of it can be shown before anything is written.

pub mod agent;
mod binary;
mod change;
mod codex;
pub mod doctor;
mod hooks;
mod opencode;
mod plan;
mod receipt;
mod tmux_conf;
mod toml_list;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::agent::Installed;
use self::binary::Binary;
use self::change::{Change, split_bom};
use self::codex::Drops;
use self::hooks::Hooks;
pub use self::plan::{Plan, Refusal, Step};
use self::receipt::Receipt;
use crate::error::{Error, Result};
use crate::model::Version;
use crate::model::cli::Cli;
use crate::os::file::{self, Links};
use crate::settings::Settings;
use crate::store::Store;

/// What a file is to belfry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Hooks(Cli),
    CodexConfig,
    TmuxConf,
}

/// What to put into a file.
#[derive(Clone, Copy)]
enum Wiring<'a> {
    Hooks(&'a Installed),
    CodexConfig(&'a Installed),
    TmuxConf,
}

/// Works out the change to each file.
struct Editor {
    binary: Binary,
    drops: Drops,
    receipts: Vec<Receipt>,
}

impl Editor {
    fn new(store: &Store, settings: &Settings) -> Result<Self> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let drops =
            Drops { incoming: text(store.incoming()), signals: text(settings.signal_dir()) };
        Ok(Self { binary: Binary::find()?, drops, receipts: Receipt::all(store)? })
    }

    /// `None` if the file is as it should be.
    fn install(&self, path: &Path, wiring: Wiring) -> Result<Option<Change>> {
        let role = match wiring {
            Wiring::Hooks(installed) => Role::Hooks(installed.agent),
            Wiring::CodexConfig(_) => Role::CodexConfig,
            Wiring::TmuxConf => Role::TmuxConf,
        };
        let old = change::read(path)?;
        let text = old.as_deref().unwrap_or_default();
        let after = self.wired(path, text, wiring).map_err(|cause| Error::in_file(path, cause))?;
        if after == text {
            return Ok(None);
        }
        let mut made: Vec<_> =
            path.ancestors().skip(1).take_while(|dir| !dir.exists()).map(PathBuf::from).collect();
        if let Some(earlier) = self.receipt(path).filter(|_| made.is_empty()) {
            made.clone_from(&earlier.made);
        }
        let receipt = Receipt {
            version: Version,
            path: path.into(),
            role,
            binary: self.binary.clone(),
            before: self.unwired(path, old.as_deref(), role)?,
            after: after.clone(),
            made,
        };
        Ok(Some(Change {
            path: path.into(),
            old,
            new: Some(after),
            receipt: Some(receipt),
            vacated: Vec::new(),
            snippet: self.snippet(path, wiring),
        }))
    }

    /// `None` if nothing in the file is belfry's.
    fn uninstall(&self, path: &Path, role: Role) -> Result<Option<Change>> {
        let receipt = self.receipt(path);
        let read = change::read(path).and_then(|old| {
            let new = self.unwired(path, old.as_deref(), role)?;
            Ok((old, new))
        });
        let (old, new) = match read {
            // A broken file that never names belfry is not ours to complain about.
            Err(_) if receipt.is_none() && !names_belfry(path) => return Ok(None),
            other => other?,
        };
        let vacated = receipt.map(|receipt| receipt.made.clone()).unwrap_or_default();
        let change = Change { path: path.into(), old, new, receipt: None, vacated, snippet: None };
        Ok(Some(change).filter(|change| change.old != change.new))
    }

    /// What `install` would write if the file were empty.
    fn snippet(&self, path: &Path, wiring: Wiring) -> Option<String> {
        self.wired(path, "", wiring).ok()
    }

    fn wired(&self, path: &Path, text: &str, wiring: Wiring) -> Result<String, String> {
        let (bom, text) = split_bom(text);
        let edited = match wiring {
            Wiring::Hooks(Installed { agent: Cli::Opencode, .. }) => {
                opencode::install(text, &self.binary)?
            }
            Wiring::Hooks(installed) => Hooks::parse(text, installed.agent, &self.binaries())?
                .install(installed, &self.binary)?,
            Wiring::CodexConfig(installed) => {
                codex::install(text, installed, &self.drops, self.receipt(path))?
            }
            Wiring::TmuxConf => tmux_conf::install(text, &self.binary),
        };
        Ok(format!("{bom}{edited}"))
    }

    /// The file as it would be had belfry never touched it. `None` stands for no file.
    fn unwired(&self, path: &Path, text: Option<&str>, role: Role) -> Result<Option<String>> {
        let receipt = self.receipt(path);
        let Some(whole) = text else { return Ok(None) };
        if let Some(receipt) = receipt.filter(|receipt| receipt.after == whole) {
            return Ok(receipt.before.clone());
        }
        let (bom, text) = split_bom(whole);
        let rest = match role {
            Role::Hooks(Cli::Opencode) => {
                return Ok(opencode::program(text).is_none().then(|| whole.into()));
            }
            Role::Hooks(agent) => Hooks::parse(text, agent, &self.binaries()).map(Hooks::uninstall),
            Role::CodexConfig => codex::uninstall(text, &self.drops, receipt),
            Role::TmuxConf => Ok(tmux_conf::uninstall(text)),
        };
        let rest = rest.map_err(|cause| Error::in_file(path, cause))?;
        let is_bare = rest.chars().all(|c| c.is_whitespace() || "{}".contains(c));
        let was_absent = receipt.is_some_and(|receipt| receipt.before.is_none());
        Ok((!(is_bare && was_absent && rest != text)).then(|| format!("{bom}{rest}")))
    }

    fn receipt(&self, path: &Path) -> Option<&Receipt> {
        self.receipts.iter().find(|receipt| receipt.path == path)
    }

    /// Every path that belfry is known to have had.
    fn binaries(&self) -> Vec<&Binary> {
        self.receipts.iter().map(|receipt| &receipt.binary).chain([&self.binary]).collect()
    }
}

fn names_belfry(path: &Path) -> bool {
    let read = file::read(path, Links::Follow).ok().flatten();
    read.is_some_and(|(bytes, _)| String::from_utf8_lossy(&bytes).contains("belfry"))
}

//! Works out the change to each file, as a pure pair of edits: text in, text out.

use std::path::{Path, PathBuf};

use super::agent::Installed;
use super::binary::Binary;
use super::change::{self, Change, names_belfry, split_bom};
use super::hooks::HookFile;
use super::receipt::{Receipt, Role};
use super::{json_list, tmux_conf};
use crate::agents::native::{self, Wiring};
use crate::agents::{Profiles, Release, plugin};
use crate::error::{Error, Result};
use crate::model::Version;
use crate::settings::Settings;
use crate::store::Store;

pub struct Editor {
    pub profiles: Profiles,
    pub binary: Binary,
    /// The folders that a sandbox must be able to write.
    pub drop_folders: [String; 2],
    pub receipts: Vec<Receipt>,
}

impl Editor {
    pub fn new(store: &Store, settings: &Settings) -> Result<Self> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        Ok(Self {
            profiles: Profiles::without_rules(),
            binary: Binary::find()?,
            drop_folders: [store.incoming(), settings.signal_dir()].map(text),
            receipts: Receipt::all(store)?,
        })
    }

    /// `None` if the file is as it should be.
    pub fn install(
        &self,
        path: &Path,
        role: &Role,
        agent: Option<&Installed>,
    ) -> Result<Option<Change>> {
        let old = change::read(path)?;
        let text = old.as_deref().unwrap_or_default();
        let after =
            self.wired(path, text, role, agent).map_err(|cause| Error::in_file(path, cause))?;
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
            role: role.clone(),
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
            snippet: self.snippet(path, role, agent),
        }))
    }

    /// `None` if nothing in the file is belfry's.
    pub fn uninstall(&self, path: &Path, role: &Role) -> Result<Option<Change>> {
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
    pub fn snippet(&self, path: &Path, role: &Role, agent: Option<&Installed>) -> Option<String> {
        self.wired(path, "", role, agent).ok()
    }

    pub fn wiring(&self, path: &Path, release: Release) -> Wiring<'_> {
        let earlier = self.receipt(path).map(|receipt| (receipt.text_before(), &*receipt.after));
        Wiring { release, drop_folders: self.drop_folders.each_ref().map(String::as_str), earlier }
    }

    fn wired(
        &self,
        path: &Path,
        text: &str,
        role: &Role,
        agent: Option<&Installed>,
    ) -> Result<String, String> {
        let (bom, text) = split_bom(text);
        let edited = match (agent, role, native::of(role.kind()).config()) {
            (None, ..) => tmux_conf::install(text, &self.binary),
            (Some(agent), Role::Config(_), Some(config)) => {
                config.install(text, &self.wiring(path, agent.assumed_release()))?
            }
            (Some(agent), ..) if agent.profile.hooks.is_plugin(path) => {
                if !text.trim().is_empty() && plugin::program(text).is_none() {
                    return Err("is not belfry's plugin".into());
                }
                let plugin = plugin::text(agent.profile, self.binary.as_str());
                plugin.ok_or("its profile names a plugin that belfry does not have")?
            }
            (Some(agent), ..) => {
                let binaries = self.binaries();
                let text = HookFile::parse(text, agent.profile, &binaries)?
                    .install(agent, &self.binary)?;
                // Also while the sandbox is off, since any project can turn it on.
                let wiring = self.wiring(path, agent.assumed_release());
                match &agent.profile.hooks.sandbox {
                    Some(sandbox) => json_list::install(&text, &sandbox.allow, &wiring)?,
                    None => text,
                }
            }
        };
        Ok(format!("{bom}{edited}"))
    }

    /// The file as it would be had belfry never touched it. `None` stands for no file.
    fn unwired(&self, path: &Path, text: Option<&str>, role: &Role) -> Result<Option<String>> {
        let receipt = self.receipt(path);
        let Some(whole) = text else { return Ok(None) };
        if let Some(receipt) = receipt.filter(|receipt| receipt.after == whole) {
            return Ok(receipt.before.clone());
        }
        let (bom, text) = split_bom(whole);
        // The user may have deleted the profile since.
        let profile = Profiles::one_without_rules(role.kind());
        let wiring = self.wiring(path, Release::default());
        let rest = match (role, profile.native().config()) {
            (Role::TmuxConf, _) => Ok(tmux_conf::uninstall(text)),
            (Role::Config(_), Some(config)) => config.uninstall(text, &wiring),
            _ if profile.hooks.is_plugin(path) => {
                return Ok(plugin::program(text).is_none().then(|| whole.into()));
            }
            _ => HookFile::parse(text, &profile, &self.binaries()).and_then(|hooks| match &profile
                .hooks
                .sandbox
            {
                Some(sandbox) => json_list::uninstall(&hooks.uninstall(), &sandbox.allow, &wiring),
                None => Ok(hooks.uninstall()),
            }),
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
    pub fn binaries(&self) -> Vec<&Binary> {
        self.receipts.iter().map(|receipt| &receipt.binary).chain([&self.binary]).collect()
    }
}

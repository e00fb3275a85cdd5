//! Keeps apart the machines that share a home.
//!
//! A state folder names processes, and one that cannot be seen is taken to have ended. So the
//! folder belongs to the first machine that used it, and each other one has its own inside it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, read_derived, write_json};
use crate::error::{Error, Kind, Result};
use crate::model::id::digest;
use crate::model::version::Version;
use crate::os::file::{self, Durability};
use crate::os::machine::Machine;

#[derive(Serialize, Deserialize)]
struct Owner {
    version: Version,
    #[serde(flatten)]
    machine: Machine,
}

impl Store {
    pub(super) fn for_this_machine(self) -> Result<Self> {
        let here = Machine::this();
        let Some(Owner { machine: owner, .. }) = read_derived(&self.path("machine"))? else {
            let is_hidden =
                self.monitor().is_ok_and(|held| held.is_some_and(|by| by.pid.is_none()));
            return Ok(if is_hidden { self.out_of_sight_of("another machine") } else { self });
        };
        if !here.sees_processes_of(&owner) {
            if let Some(own) = self.folder_apart(&owner, &here) {
                return Self::at(own)?.for_this_machine();
            }
            if owner.is_host_of(&here) || self.has_monitor() {
                return Ok(self.out_of_sight_of(&owner.name));
            }
        }
        if owner != here {
            // After a reboot or a change of name. A sandbox cannot, and need not.
            self.claim_for_this_machine().ok();
        }
        Ok(self)
    }

    pub(super) fn claim_for_this_machine(&self) -> Result<()> {
        let owner = Owner { version: Version, machine: Machine::this() };
        write_json(&self.path("machine"), &owner, Durability::Synced)
    }

    /// Refuses as a sandbox would, so that mail and reports go by `incoming/`.
    pub fn check_in_sight(&self) -> Result<()> {
        self.out_of_sight.clone().map_or(Ok(()), Err)
    }

    /// The folders of the other machines that share this home.
    pub fn neighbours(&self) -> Vec<Self> {
        let is_within = |dir: &&std::path::Path| file::folder_of(dir).ends_with("machines");
        let within = Some(self.root()).filter(is_within).and_then(|own| own.parent()?.parent());
        let first = within.filter(|first| first.join("machine").exists()).unwrap_or(&self.root);
        let others = file::names(&first.join("machines")).unwrap_or_default().into_iter();
        let all = others.map(|name| first.join("machines").join(name)).chain([first.to_owned()]);
        all.filter(|root| *root != self.root).map(Self::unread).collect()
    }

    /// Stands for this folder in a file that the neighbours can read too.
    pub fn label(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// This machine's own folder, if it is not the owner.
    fn folder_apart(&self, owner: &Machine, here: &Machine) -> Option<PathBuf> {
        let folder = |key: &str| self.path("machines").join(&digest(key)[..12]);
        let (by_name, ids) = (folder(&here.name), owner.id.as_ref().zip(here.id.as_ref()));
        match ids {
            Some((its, own)) if its != own => Some(folder(own)),
            _ if owner.name == here.name => None,
            // Clones share an id, and a laptop takes its name from the network.
            Some(_) if !owner.has_kernel_of(here) && !by_name.exists() && !self.has_monitor() => {
                None
            }
            _ => Some(by_name),
        }
    }

    fn out_of_sight_of(self, owner: &str) -> Self {
        let why = format!(
            "{} is in use on {owner}, by processes that cannot be seen from this container or sandbox",
            self.root.display()
        );
        let error = Error::new(Kind::Denied, why).hint("for a fleet of its own, set BELFRY_HOME");
        Self { out_of_sight: Some(error), ..self }
    }
}

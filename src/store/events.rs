//! Hook events: one small file for each conversation, subagent and kind of event.
//!
//! A hook overwrites its slot in place with one write, so events cannot pile up, and no
//! temporary file is left by a hook that is killed. A reader takes only the first line, and
//! one that meets a write half done is told of the change again.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Store;
use crate::error::{Context, Result};
use crate::model::id::TalkId;
use crate::model::talk::Event;
use crate::os::file::{self, Durability};

/// With more slots than this and no monitor, a prompt drops the conversations longest unheard.
const MOST_SLOTS: usize = 20_000;

/// The name of an event's file, or with an empty `event`, what a subagent's files start with.
pub fn slot(talk: TalkId, subagent: Option<&str>, event: &str) -> String {
    let subagent = subagent.map_or("main".into(), |id| TalkId::of(id).to_string());
    format!("{talk}.{subagent}.{event}")
}

/// Whether no hook ever clears this slot, as it does a subagent's and a failed request's.
pub fn is_lasting(slot: &str) -> bool {
    matches!(slot.split('.').collect::<Vec<_>>()[..], [_, "main", event] if event != "PostModelRequest")
}

pub fn talk_of(slot: &str) -> Option<TalkId> {
    slot.split_once('.')?.0.parse().ok()
}

fn line(event: &Event) -> Result<Vec<u8>> {
    Ok([serde_json::to_vec(event)?, b"\n".into()].concat())
}

impl Store {
    pub fn events_dir(&self) -> PathBuf {
        self.path("events")
    }

    pub fn write_event(&self, slot: &str, event: &Event) -> Result<()> {
        let path = self.events_dir().join(slot);
        file::overwrite(&path, &line(event)?).doing("write", &path)
    }

    /// Writes an event again, unless a hook has filled its slot meanwhile.
    pub fn restore_event(&self, slot: &str, event: &Event) -> Result<()> {
        let dir = self.events_dir();
        let created = file::create(&dir, std::iter::once(slot.into()), &line(event)?);
        if dir.join(slot).exists() { Ok(()) } else { created.map(drop) }
    }

    /// `None` if the slot has gone.
    pub fn read_event(&self, slot: &str) -> Result<Option<Event>> {
        let path = self.events_dir().join(slot);
        let Some((bytes, _)) = file::read(&path, file::Links::Refuse)? else { return Ok(None) };
        super::parse_json(&path, bytes.split(|&byte| byte == b'\n').next().unwrap_or_default())
            .map(Some)
    }

    pub fn slots(&self) -> Result<Vec<String>> {
        file::names(&self.events_dir())
    }

    pub fn clear_slot(&self, slot: &str) -> Result<()> {
        file::remove(&self.events_dir().join(slot))
    }

    pub fn clear_slots(&self, unwanted: impl Fn(&str) -> bool) -> Result<()> {
        self.slots()?
            .iter()
            .filter(|slot| unwanted(slot))
            .try_for_each(|slot| self.clear_slot(slot))
    }

    /// Keeps the folder bounded where no monitor does.
    pub fn trim_slots(&self) -> Result<()> {
        let mut slots = self.slots()?;
        if slots.len() <= MOST_SLOTS {
            return Ok(());
        }
        slots.sort_by_cached_key(|slot| {
            file::Stamp::of(&self.events_dir().join(slot)).map(|s| s.modified)
        });
        let talks = |slots: &[String]| slots.iter().filter_map(|slot| talk_of(slot)).collect();
        let (old, new) = slots.split_at(slots.len() - MOST_SLOTS / 2);
        let (old, new): (BTreeSet<_>, _) = (talks(old), talks(new));
        // A long conversation's first event is old, but is still needed.
        self.forget_talks(&(&old - &new))
    }

    /// Removes conversations' events, and everything else that is kept for them.
    pub fn forget_talks(&self, talks: &BTreeSet<TalkId>) -> Result<()> {
        for dir in talks.iter().map(|&talk| self.talk_path(talk, "")) {
            file::if_present(std::fs::remove_dir_all(&dir)).doing("remove", &dir)?;
        }
        self.clear_slots(|slot| talk_of(slot).is_some_and(|talk| talks.contains(&talk)))
    }

    pub fn save_reply(&self, talk: TalkId, reply: &str) -> Result<()> {
        file::replace(&self.talk_path(talk, "reply"), reply.as_bytes(), Durability::Unsynced)
    }

    /// The last reply that a hook has seen.
    pub fn reply(&self, talk: TalkId) -> Result<Option<String>> {
        let path = self.talk_path(talk, "reply");
        file::if_present(std::fs::read_to_string(&path)).doing("read", &path)
    }

    pub(super) fn talk_path(&self, talk: TalkId, name: &str) -> PathBuf {
        self.path(&format!("talks/{talk}/{name}"))
    }
}

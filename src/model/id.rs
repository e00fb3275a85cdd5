//! Identifiers. None of them can hold a user's text, so all are safe in paths and commands.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use ulid::Ulid;

use super::name::HostName;
use super::time::Time;

/// Stores a type as the text that it displays and parses.
macro_rules! serde_as_text {
    ($name:ident) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

macro_rules! sortable_id {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Ulid);

        impl $name {
            pub fn fresh(now: Time) -> Self {
                Self(Ulid::from_datetime(now.into()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Ulid::from_string(text).map(Self).map_err(|_| format!("{text:?} is not {}", $what))
            }
        }

        serde_as_text!($name);
    };
}

macro_rules! tmux_id {
    ($name:ident, $sigil:literal, $what:literal) => {
        /// Unique within one run of one tmux server.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $sigil, self.0)
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let number = text.strip_prefix($sigil).and_then(|digits| digits.parse().ok());
                number.map(Self).ok_or_else(|| format!("{text:?} is not {}", $what))
            }
        }

        serde_as_text!($name);
    };
}

sortable_id! {
    /// Names an agent's record and its mailbox, whatever the agent is called.
    AgentId, "an agent id"
}

sortable_id! {
    /// Sorts in the order of sending.
    MessageId, "a message id"
}

tmux_id!(PaneId, '%', "a pane id such as %5");
tmux_id!(WindowId, '@', "a window id such as @3");
tmux_id!(SessionId, '$', "a session id such as $1");

impl AgentId {
    /// The person's mailbox.
    pub const ADMIN: Self = Self(Ulid::nil());

    /// The same id for the same seed, for an agent that is known only from a file.
    pub fn derived(seed: &str) -> Self {
        Self(Ulid(hash(seed) >> 1))
    }
}

impl MessageId {
    /// The id that sorts straight after this one.
    pub fn next(self) -> Self {
        Self(Ulid(self.0.0.wrapping_add(1)))
    }

    /// The id of a notice about another message: always the same one, and just after it.
    pub fn about(other: Self, subject: &str) -> Self {
        Self(Ulid::from_parts(other.0.timestamp_ms() + 1, hash(&format!("{other} {subject}"))))
    }

    /// The id of a notice about something that happened at a time: always the same one.
    pub fn of_event(at: Time, subject: &str) -> Self {
        Self(Ulid::from_parts(at.timestamp_millis() as u64, hash(subject)))
    }

    /// As tables show it. Ids that were made together begin alike, so this is the end.
    pub fn short(self) -> String {
        self.to_string()[ulid::ULID_LEN - 7..].into()
    }

    /// Whether a text is the start of this id, or of its short form.
    pub fn is_named(self, start: &str) -> bool {
        let start = start.to_ascii_uppercase();
        !start.is_empty()
            && (self.to_string().starts_with(&start) || self.short().starts_with(&start))
    }

    pub fn time(self) -> Time {
        self.0.datetime().into()
    }
}

/// A process for its whole life: the kernel reuses pids, but not with the same start time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId {
    pub pid: u32,
    /// In the operating system's own units.
    pub start: u64,
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.pid, self.start)
    }
}

impl FromStr for ProcessId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('-');
        parts
            .and_then(|(pid, start)| {
                Some(Self { pid: pid.parse().ok()?, start: start.parse().ok()? })
            })
            .ok_or_else(|| format!("{text:?} is not a process id"))
    }
}

serde_as_text!(ProcessId);

/// Stands for a conversation in file names, whatever its agent calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConversationKey(u64);

impl ConversationKey {
    pub fn of(conversation: &str) -> Self {
        Self(hash(conversation) as u64)
    }

    /// Stands for the other host, in the names of mail that has gone over a link.
    pub fn of_link(host: &HostName) -> Self {
        Self::of(&format!("@{host}"))
    }
}

impl fmt::Display for ConversationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for ConversationKey {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

/// A stable digest of any text, fit for a file name.
pub fn digest(seed: &str) -> String {
    format!("{:032x}", hash(seed))
}

fn hash(seed: &str) -> u128 {
    Sha256::digest(seed).iter().take(16).fold(0, |sum, &byte| sum << 8 | u128::from(byte))
}

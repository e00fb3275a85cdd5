//! What the two ends say after the greeting. Fields that an end does not know are ignored, and a
//! new kind of line needs a new version of the link.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::host::{Brief, Card};
use crate::model::{Agent, AgentId, Entry, MailState, Message, MessageId, Time, text};
use crate::store::journal::Position;

/// The longest body, with every byte escaped, fits.
pub const LONGEST: usize = 2 << 20;
/// For the lines that hold no body. Parsing some of them takes many times their size.
const LONGEST_OTHER: usize = 64 << 10;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Line {
    /// The sender is there, and this is its time.
    Beat(Time),

    /// An agent is new, or has changed.
    Card(Card),
    /// From the far host.
    Row(Box<Agent>),
    /// From the near host.
    Brief(Brief),
    Gone(AgentId),
    /// From the near host: its person is looking at this agent.
    Seen(AgentId),
    /// From the far host: all that its `list` warns of.
    Warnings(Vec<String>),
    /// The lines before this are one change. The first is the whole list.
    Listed,

    /// From the far host: more of its journal, and how far that is.
    Entries(Vec<Entry>),
    Logged(Position),

    /// Offered on every connection, until a receipt says that its journey has ended.
    Mail(Box<Message>),
    /// `Queued` once it is on the receiver's disk.
    Receipt {
        id: MessageId,
        state: MailState,
    },
    Withdraw(MessageId),

    /// From the near host. `until` is the time on the far clock after which it must not begin.
    Request {
        id: String,
        until: Time,
        json: String,
    },
    /// From the far host, in as many parts as it takes.
    Answer {
        id: String,
        part: String,
        is_last: bool,
    },
}

impl Line {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let has_body = [r#"{"mail":"#, r#"{"request":"#, r#"{"answer":"#];
        if bytes.len() > LONGEST_OTHER
            && !has_body.iter().any(|start| bytes.starts_with(start.as_bytes()))
        {
            return Err(failed!("it sent a line that is over the limit of 64 KiB"));
        }
        serde_json::from_slice(bytes).map_err(|cause| {
            let (start, cause) = (&bytes[..bytes.len().min(60)], text::summary(&cause.to_string()));
            failed!("it sent {:?}, which is no line of a link: {cause}", text::summary_of(start))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_field_of_a_later_release_is_ignored() {
        let line =
            br#"{"receipt":{"id":"01ARZ3NDEKTSV4RRFFQ69G5FAV","state":"delivered","by":[1]}}"#;
        assert!(matches!(Line::parse(line), Ok(Line::Receipt { state: MailState::Delivered, .. })));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_said_of_garbage_is_one_short_plain_line(bytes in prop::collection::vec(any::<u8>(), 0..4000)) {
            let said = Line::parse(&bytes).unwrap_err().message;
            prop_assert!(said.len() < 1500 && !said.contains(char::is_control), "{said}");
        }
    }
}

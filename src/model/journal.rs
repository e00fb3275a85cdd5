//! What the journal records.

use serde::{Deserialize, Serialize};

use super::envelope::Topic;
use super::id::{MessageId, digest};
use super::mail::{MailState, Message};
use super::name::AgentName;
use super::state::{Basis, Reason, SignalKind, State, words};
use super::text;
use super::time::Time;
use super::version::Version;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub version: Version,
    /// The same for the same event, so that one written again after a crash is read once.
    pub id: String,
    pub at: Time,
    pub agent: AgentName,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Transition {
        from: Option<State>,
        state: State,
        reason: Option<Reason>,
        basis: Basis,
        message: Option<String>,
    },
    /// `agent` is the recipient.
    Mail {
        mail: MessageId,
        from: AgentName,
        topic: Option<Topic>,
        state: MailState,
        message: String,
    },
    Signal {
        #[serde(rename = "type")]
        kind: SignalKind,
        message: Option<String>,
    },
    /// `agent` is the one that was typed to.
    Typing {
        action: Typing,
        by: AgentName,
        message: Option<String>,
    },
    Bell {
        times: u32,
    },
}

words! {
    Typing {
        Type = "type",
        Send = "send",
        Approve = "approve",
        Always = "approve-always",
        Deny = "deny",
        Answer = "answer",
        Interrupt = "interrupt",
    }
}

impl Entry {
    /// `seed` is what tells this event from any other.
    pub fn new(seed: &str, at: Time, agent: &AgentName, event: Event) -> Self {
        let id = digest(seed)[..20].into();
        Self { version: Version, id, at, agent: agent.clone(), event }
    }

    pub fn mail(message: &Message, state: MailState, at: Time) -> Self {
        let event = Event::Mail {
            mail: message.id,
            from: message.from.clone(),
            topic: message.topic.clone(),
            state,
            message: text::summary(&message.body),
        };
        Self::new(&format!("{} {state}", message.id), at, &message.to, event)
    }

    pub fn concerns(&self, name: &AgentName) -> bool {
        self.agent == *name || matches!(&self.event, Event::Mail { from, .. } if from == name)
    }
}

//! Turns an agent's reply into mail: the envelopes in it, else the reply itself as an answer.

use serde::{Deserialize, Serialize};

use super::envelope::{self, BodyEnds, Envelope};
use super::id::{AgentId, MessageId};
use super::mail::{MAX_BODY, MailKind, Message, Recipient};
use super::name::{self, AgentName};
use super::recent_mail::RecentMail;
use super::record::Record;
use super::registry::Registry;
use super::routing::{self, Sender};
use super::text;
use super::volume::Volume;
use crate::error::{Error, Result};

const NOT_SENT: &str = "NOT-SENT";

/// The end of a turn, as its hook saw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub conversation: String,
    /// `None` if the conversation was not known to be anyone's yet.
    pub agent: Option<AgentId>,
    /// Its mail has ids from this one up, so that routing it again doubles nothing.
    pub first: MessageId,
    pub text: String,
    /// The mail that began the turn.
    #[serde(rename = "intake")]
    pub recent_mail: RecentMail,
    /// False if the turn has only yielded to work in the background.
    pub is_final: bool,
}

impl Reply {
    /// Whether there can be anything to route.
    pub fn has_mail(&self) -> bool {
        let awaited = self.is_final && self.recent_mail.owes_a_reply();
        let parsed = || envelope::parse(&self.text, BodyEnds::AtNextEnvelope);
        awaited || !parsed().is_ok_and(|envelopes| envelopes.is_empty())
    }

    /// `fits` says whether a mailbox has room.
    pub fn mail(
        &self,
        registry: &Registry,
        writer: &Record,
        fits: impl FnMut(&[Message]) -> Result<()>,
    ) -> Vec<Message> {
        let (mut mail, faults) = self
            .route(registry, writer, fits)
            .unwrap_or_else(|error| (Vec::new(), vec![not_sent(&error, &self.text)]));
        if mail.is_empty() && faults.is_empty() {
            return self.as_answer(registry, writer);
        }
        // An agent that gets it wrong again is not told again.
        let was_told = self
            .recent_mail
            .letters
            .iter()
            .any(|letter| letter.topic.as_ref().is_some_and(|t| t.is(NOT_SENT)));
        if !faults.is_empty() && !was_told {
            let to = Recipient::of(writer);
            let body = faults[..faults.len().min(10)].join("\n");
            mail.push(Message::notice(self.id_after(&mail), to, NOT_SENT, body));
        }
        mail
    }

    /// The mail in the envelopes, and what to say of those that could not be sent. Fails if all
    /// together are too much.
    fn route(
        &self,
        registry: &Registry,
        writer: &Record,
        mut fits: impl FnMut(&[Message]) -> Result<()>,
    ) -> Result<(Vec<Message>, Vec<String>)> {
        let (mut mail, mut faults, mut volume) = (Vec::new(), Vec::new(), Volume::default());
        // An agent that repeats the mail it was given is not sending it.
        let is_echo = |envelope: &Envelope| {
            !is_own(registry, writer, envelope)
                && envelope
                    .to
                    .iter()
                    .all(|to| writer.answers_to(registry.without_own_host(to.as_str())))
        };
        let envelopes = envelope::parse(&self.text, BodyEnds::AtNextEnvelope)?;
        for envelope in envelopes.iter().filter(|envelope| !is_echo(envelope)) {
            let copies = address(registry, writer, envelope, self.id_after(&mail));
            volume.add(copies.as_ref().map_or(0, Vec::len), &envelope.body)?;
            match copies.and_then(|copies| fits(&copies).map(|()| copies)) {
                Ok(copies) => mail.extend(copies),
                // Anything else that looks like an envelope is an example, or a quotation.
                Err(error) if is_meant(registry, writer, envelope) => {
                    faults.push(not_sent(&error, &envelope.body))
                }
                Err(_) => {}
            }
        }
        Ok((mail, faults))
    }

    fn id_after(&self, mail: &[Message]) -> MessageId {
        mail.last().map_or(self.first, |last| last.id.next())
    }

    /// The whole reply, for each sender that awaits one.
    pub fn as_answer(&self, registry: &Registry, writer: &Record) -> Vec<Message> {
        let awaiting =
            self.recent_mail.letters.iter().filter(|letter| letter.wants_reply && self.is_final);
        let mut mail: Vec<Message> = Vec::new();
        for letter in awaiting.rev() {
            let to = match letter.sender {
                Some(AgentId::ADMIN) => Some(Recipient::admin()),
                sender => sender.and_then(|id| registry.get(id)).map(Recipient::of),
            };
            let Some(to) = to.filter(|to| mail.iter().all(|sent| sent.mailbox != to.mailbox))
            else {
                continue;
            };
            let id = self.id_after(&mail);
            mail.push(Message {
                kind: MailKind::Letter,
                from: writer.name.clone(),
                sender: Some(writer.id),
                topic: letter.topic.clone(),
                ..Message::notice(id, to, "", text::prefix(&self.text, MAX_BODY).into())
            });
        }
        mail
    }
}

fn not_sent(error: &Error, body: &str) -> String {
    let hint = text::aside(error.hint.as_ref());
    format!("Not sent: {error}{hint}. It began: {}", text::summary(body))
}

fn address(
    registry: &Registry,
    writer: &Record,
    envelope: &Envelope,
    first: MessageId,
) -> Result<Vec<Message>> {
    let is_own = is_own(registry, writer, envelope);
    let leads = writer.is_orchestrator()
        || registry.agents.iter().any(|worker| worker.orchestrator == Some(writer.id));
    if !is_own && (!leads || envelope.from.is(name::ADMIN)) {
        return Err(failed!("you are @{}, and cannot write as @{}", writer.name, envelope.from));
    }
    let from = if is_own { &writer.name } else { &envelope.from }.clone();
    let sender = Sender { agent: Some(writer), place: writer.place.as_ref() };
    routing::address(registry, &Envelope { from, ..envelope.clone() }, sender, first)
}

fn is_own(registry: &Registry, writer: &Record, envelope: &Envelope) -> bool {
    writer.answers_to(registry.without_own_host(envelope.from.as_str())) || envelope.from.is("ME")
}

fn is_meant(registry: &Registry, writer: &Record, envelope: &Envelope) -> bool {
    let is_known =
        |to: &AgentName| to.is_reserved() || !registry.addressed(to.as_str(), None).is_empty();
    writer.is_named() || envelope.to.iter().any(is_known)
}

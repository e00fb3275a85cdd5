//! Turns the names on an envelope into mailboxes, by look-up and never by guess.

use std::collections::HashSet;

use super::envelope::{Envelope, priority_of};
use super::id::{AgentId, MessageId};
use super::mail::{MailKind, Message, Recipient, check_body};
use super::name::{self, AgentName};
use super::record::{Place, Record};
use super::registry::Registry;
use super::team::{Leads, only, team};
use super::volume::Volume;
use crate::error::Result;

/// Who is sending, as opposed to whose name is on the envelope.
#[derive(Clone, Copy, Debug)]
pub struct Sender<'a> {
    /// `None` for the person.
    pub agent: Option<&'a Record>,
    /// Where the command was run.
    pub place: Option<&'a Place>,
}

/// One message for each recipient, with ids from `first` up; or none, if any name is wrong.
pub fn address(
    registry: &Registry,
    envelope: &Envelope,
    sender: Sender,
    first: MessageId,
) -> Result<Vec<Message>> {
    check_body(&envelope.body)?;
    let (from, author) = author(registry, &envelope.from, sender)?;
    let as_author = Sender { agent: author, ..sender };
    Volume::default().add(envelope.to.len(), "")?;
    let (mut recipients, mut names, mut mailboxes) = (Vec::new(), HashSet::new(), HashSet::new());
    for name in envelope.to.iter().filter(|&name| names.insert(name)) {
        let named = resolve(registry, name, as_author)?.into_iter();
        recipients.extend(named.filter(|recipient| mailboxes.insert(recipient.mailbox)));
    }
    Volume::default().add(recipients.len(), &envelope.body)?;
    let via = sender.agent.filter(|agent| agent.name != from).map(|agent| agent.name.clone());
    let ids = std::iter::successors(Some(first), |id| Some(id.next()));
    let leads = Leads::of(registry);
    let priority = priority_of(envelope.topic.as_ref(), envelope.priority);
    let is_its_worker = |mailbox| {
        let lead = registry.get(mailbox).and_then(|worker| leads.above(worker));
        lead.zip(author).is_some_and(|(lead, author)| lead.id == author.id)
    };
    let copy = |(to, id): (Recipient, MessageId)| {
        let mut message = Message {
            kind: MailKind::Letter,
            from: from.clone(),
            sender: Some(author.or(sender.agent).map_or(AgentId::ADMIN, |agent| agent.id)),
            via: via.clone(),
            topic: envelope.topic.clone(),
            priority,
            ..Message::notice(id, to, "", envelope.body.clone())
        };
        message.wants_reply = message.is_work() && is_its_worker(message.mailbox);
        message
    };
    Ok(recipients.into_iter().zip(ids).map(copy).collect())
}

/// The name to show as FROM, and the agent that it stands for. Any other name is just a label.
fn author<'a>(
    registry: &'a Registry,
    from: &AgentName,
    sender: Sender<'a>,
) -> Result<(AgentName, Option<&'a Record>)> {
    if from.is(name::BELFRY) || from.is(name::ALL) {
        return Err(failed!("mail cannot be sent as @{from}: the name is reserved"));
    }
    let as_role = means_orchestrator(registry, from);
    let own = |agent: &&Record| {
        agent.answers_to(registry.without_own_host(from.as_str()))
            || as_role && agent.is_orchestrator()
    };
    let named = || only(registry.named(registry.without_own_host(from.as_str()), sender.place));
    Ok(match sender.agent.filter(own).or_else(named) {
        Some(agent) => (agent.name.clone(), Some(agent)),
        None if from.host().is_some() => {
            return Err(failed!("mail cannot be sent as @{from}, which is on another host"));
        }
        None if from.is(name::ADMIN) => (AgentName::admin(), None),
        None => (from.clone(), None),
    })
}

fn resolve(registry: &Registry, to: &AgentName, sender: Sender) -> Result<Vec<Recipient>> {
    if to.is(name::ADMIN) {
        return Ok(vec![Recipient::admin()]);
    }
    if means_orchestrator(registry, to) {
        return Ok(vec![Leads::of(registry).escalate(sender.agent, sender.place)]);
    }
    if to.is(name::BELFRY) {
        return Err(failed!("@BELFRY only sends notices, and reads no mail")
            .hint("write to the agent that the notice names, or to @ADMIN"));
    }
    if to.is(name::ALL) {
        let everyone = || registry.everywhere().filter(|r| !r.name.bare().is_reserved()).collect();
        let mut all: Vec<_> = sender.agent.map_or_else(everyone, |agent| team(registry, agent));
        all.retain(|record| record.is_present() && sender.agent.is_none_or(|a| a.id != record.id));
        if all.is_empty() {
            return Err(failed!("@ALL reaches nobody: there is no other live agent in the team"));
        }
        return Ok(all.into_iter().map(Recipient::of).collect());
    }
    let near = sender.agent.and_then(|agent| agent.place.as_ref()).or(sender.place);
    let record = registry.find(to.as_str(), near)?;
    if record.is_gone_for_good() {
        return Err(failed!("{} has exited, and its name with it", record.name)
            .hint("a name given with `belfry register` keeps its mailbox"));
    }
    Ok(vec![Recipient::of(record)])
}

fn means_orchestrator(registry: &Registry, name: &AgentName) -> bool {
    name.is(name::ORCHESTRATOR)
        || name.is(name::NEXUS) && registry.named(name::NEXUS, None).is_empty()
}

#[cfg(test)]
mod tests;

//! The steps that mail takes in a round.

use std::collections::HashSet;

use super::bindings::Bindings;
use super::changes::{self, Applied};
use super::cut_turns;
use super::inputs::Inputs;
use super::outbox::Outbox;
use super::wake::{Channel, Wakes};
use super::{escalation, lifecycle, notices, returns, signals};
use crate::error::{Error, Result};
use crate::fleet::context::{Access, RoundContext};
use crate::fleet::due::Due;
use crate::fleet::faults::Job;
use crate::fleet::mailboxes::Mailboxes;
use crate::fleet::observe::FoundSignal;
use crate::fleet::status::Rows;
use crate::model::{AgentId, MailMemory, MessageId, Registry, Snapshot};
use crate::os::{Durability, Lock};
use crate::store::{QueueEntry, Ring, Store};

pub struct Mail {
    outbox: Outbox,
    bindings: Bindings,
    wakes: Wakes,
    /// The overdue mail that has been read for escalation, so that each file is read once.
    examined: HashSet<MessageId>,
}

impl Mail {
    pub fn new(store: &Store) -> Self {
        let (bindings, wakes, examined) = Default::default();
        Self { outbox: Outbox::new(store), bindings, wakes, examined }
    }

    pub fn load(&mut self, cx: &RoundContext) -> Result<()> {
        self.outbox.load(&cx.store)
    }

    pub fn mailboxes(&self) -> &Mailboxes {
        &self.outbox.mailboxes
    }

    pub fn memory(&self) -> &MailMemory {
        &self.outbox.memory
    }

    /// Reads the mailboxes that are due, and adds to `due` what they call for.
    pub fn hear(&mut self, due: &mut Due, registry: &Registry) {
        let mailboxes = &mut self.outbox.mailboxes;
        // A lone command reads them under the lock.
        if due.rescan && !due.ask_tmux {
            mailboxes.load_all();
            self.bindings = Bindings::default();
        }
        for ring in &due.rings {
            if let Ring::Mail(id) = *ring {
                mailboxes.load(id);
                due.roster |= registry.get(id).is_none_or(|owner| !owner.is_present());
            }
        }
        due.roster |= due.tick && mailboxes.all_entries().any(QueueEntry::is_abandoned);
    }

    pub fn apply_changes(
        &mut self,
        registry: &Registry,
        lock: &Lock,
        cx: &RoundContext,
    ) -> Applied {
        changes::apply_all(&mut self.outbox.mailboxes, registry, lock, cx)
    }

    /// Passes signals on, moves the mail of agents that have gone, and tells hooks whose they are.
    pub fn follow_roster(
        &mut self,
        found: Vec<(AgentId, FoundSignal)>,
        lock: &Lock,
        inputs: Inputs,
    ) {
        let ids: HashSet<_> = inputs.registry.agents.iter().map(|record| record.id).collect();
        self.outbox.memory.notices.retain(|id, _| ids.contains(id));
        self.outbox.memory.lifecycles.retain(|id, _| ids.contains(id));
        signals::pass_on(&mut self.outbox, found, lock, inputs);
        returns::tend_all(&mut self.outbox.mailboxes, inputs.registry, lock, inputs.cx);
        self.bindings.update(&self.outbox.memory, inputs);
    }

    /// Sends and withdraws the mail that the snapshot calls for. True if anything changed.
    pub fn react(&mut self, snapshot: &Snapshot, inputs: Inputs) -> bool {
        let retried = cut_turns::end_all(&mut self.outbox.mailboxes, snapshot, inputs);
        let noticed = notices::send(&mut self.outbox, snapshot, inputs);
        let moved_on = lifecycle::run_all(&mut self.outbox, inputs);
        if moved_on {
            self.bindings.update(&self.outbox.memory, inputs);
        }
        let escalated = escalation::escalate(&mut self.outbox, &mut self.examined, inputs.cx);
        inputs
            .cx
            .note(Job::MailMemory, self.outbox.save(&inputs.cx.store, Durability::Unsynced).err());
        retried || noticed || moved_on || escalated
    }

    /// Fills in why each agent's mail is held, and works out who can be woken.
    pub fn plan_wakes(&mut self, rows: &mut Rows, inputs: Inputs) {
        self.wakes.plan(rows, &self.outbox.mailboxes, inputs);
    }

    /// The agents to wake now. Each is counted as rung.
    pub fn take_wakes(&mut self, inputs: Inputs) -> Vec<(AgentId, Channel)> {
        if inputs.cx.access == Access::Monitor { self.wakes.take(inputs) } else { Vec::new() }
    }

    pub fn note_wake(&mut self, agent: AgentId, fault: Option<Error>) {
        self.wakes.note(agent, fault);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::testing::{agent, scratch};
    use crate::model::{Message, Priority, Recipient};

    #[test]
    fn urgent_mail_that_stays_unread_goes_to_the_person_once() {
        let ((_home, mut cx), builder) = (scratch(), agent("builder"));
        let to = Recipient::of(&builder);
        let message = Message::notice(MessageId::fresh(cx.now), to, "T", "now".into());
        let mut mail = Mail::new(&cx.store);
        mail.outbox.mailboxes.post(&Message { priority: Priority::Urgent, ..message }).unwrap();
        let (observer, roster, status) = &Default::default();
        for (pause, changes, unread) in [(9, false, 0), (2, true, 1), (60, false, 1)] {
            cx.now += chrono::TimeDelta::minutes(pause);
            assert_eq!(
                mail.react(&Snapshot::default(), Inputs::new(&cx, observer, roster, status)),
                changes
            );
            assert_eq!(mail.mailboxes().entries(AgentId::ADMIN).len(), unread);
        }
    }
}

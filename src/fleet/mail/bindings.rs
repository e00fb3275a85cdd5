//! Tells each conversation's hooks whose it is.

use std::collections::{HashMap, HashSet};

use super::inputs::Inputs;
use super::lifecycle::awaits_restore;
use crate::fleet::faults::Job;
use crate::model::{ConversationKey, MailMemory, Record, Version, frame};
use crate::store::{Binding, binding};

/// What was last written. While this is empty, each binding is checked against its file.
#[derive(Default)]
pub struct Bindings(HashMap<ConversationKey, Binding>);

impl Bindings {
    pub fn update(
        &mut self,
        memory: &MailMemory,
        Inputs { cx, seen, roster, registry, .. }: Inputs,
    ) {
        let route_replies = cx.settings.mail.route_replies;
        let binding = |record: &Record| {
            let lead = || roster.orchestrator(record).map(|lead| &lead.name);
            let briefing =
                record.is_named().then(|| frame::briefing(record, lead(), route_replies));
            Some((
                record.conversation_key()?,
                Binding { version: Version, agent: record.id, briefing, route_replies },
            ))
        };
        // Until its gate is in place, a hook would hand over other mail ahead of RESTORE.
        let ready = registry.present().filter(|record| !awaits_restore(record, memory));
        let wanted: HashMap<_, _> = ready.filter_map(binding).collect();
        let keys: HashSet<_> = seen
            .events
            .conversations
            .keys()
            .chain(self.0.keys())
            .chain(wanted.keys())
            .copied()
            .collect();
        let known = |key| {
            if self.0.is_empty() {
                binding::read(&cx.store, key)
            } else {
                self.0.get(&key).cloned()
            }
        };
        let changed = keys.into_iter().filter(|&key| known(key).as_ref() != wanted.get(&key));
        let faults: Vec<_> = changed
            .filter_map(|key| binding::write(&cx.store, key, wanted.get(&key)).err())
            .collect();
        self.0 = if faults.is_empty() { wanted } else { HashMap::new() };
        cx.note(Job::Bindings, faults);
    }
}

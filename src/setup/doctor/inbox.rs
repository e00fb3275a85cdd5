//! Whether mail can reach the agents of a kind that is woken through its inbox socket.

use std::collections::BTreeSet;

use crate::agents::{Instance, Profile, WakeBy};
use crate::model::Checks;
use crate::setup::account::Account;
use crate::store::{Store, events};

pub fn examine(checks: &mut Checks, store: &Store, agent: &Profile, account: &Account) {
    if agent.wake.by != WakeBy::Socket {
        return;
    }
    let closed_by = |it: &Instance| agent.wake.socket.closed_by(&it.layers(agent, &account.folder));
    let mut causes = BTreeSet::from_iter(closed_by(&Instance::here()));
    let slots = events::slots(store).unwrap_or_default();
    for (record, instance) in &account.users {
        let own = slots.iter().filter(|slot| events::key_of(slot) == record.conversation_key());
        let heard: Vec<_> = own.filter_map(|slot| events::read(store, slot).ok()?).collect();
        if let Some(cause) = closed_by(instance) {
            causes.insert(cause);
        } else if !heard.is_empty() && heard.iter().all(|event| event.inbox.is_none()) {
            let message = format!("{} has opened no inbox, so mail cannot wake it", record.name);
            checks.fail(
                "wake",
                message,
                format!("restart it; if that fails, upgrade {}", agent.name()),
            );
        }
    }
    for cause in causes {
        let fix = format!("remove that setting, and restart {}", agent.name());
        checks.fail("wake", format!("{cause}, so mail waits for the next prompt"), fix);
    }
    checks.otherwise_ok("wake", "no setting closes its inbox");
}

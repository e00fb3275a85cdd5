//! Whether mail can reach the agents of a kind that is woken through its inbox socket.

use crate::agents::Profile;
use crate::model::{Checks, Record, Registry};
use crate::store::{Store, events};

pub fn examine(checks: &mut Checks, store: &Store, agent: &Profile, registry: &Registry) {
    let closed_by = |folder| agent.wake.socket.closed_by(&agent.hook_file(), folder);
    let mut causes = Vec::from_iter(closed_by(None));
    let slots = events::slots(store).unwrap_or_default();
    for record in registry.present().filter(|record| record.kind() == Some(&agent.kind)) {
        let key = Record::conversation_key(record);
        let own = slots.iter().filter(|slot| events::key_of(slot) == key);
        let heard: Vec<_> = own.filter_map(|slot| events::read(store, slot).ok()?).collect();
        let folder = record.place.as_ref().map(|place| place.folder.as_path());
        if let Some(cause) = closed_by(folder) {
            causes.extend((!causes.contains(&cause)).then_some(cause));
        } else if !heard.is_empty() && heard.iter().all(|event| event.inbox.is_none()) {
            let message = format!("{} has opened no inbox, so mail cannot wake it", record.name);
            checks.fail("wake", message, format!("upgrade {}, and restart it", agent.name()));
        }
    }
    for cause in causes {
        let fix = format!("remove that setting, and restart {}", agent.name());
        checks.fail("wake", format!("{cause}, so mail waits for the next prompt"), fix);
    }
    checks.otherwise_ok("wake", "no setting closes its inbox");
}

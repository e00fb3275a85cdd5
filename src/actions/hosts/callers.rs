//! What a far host shows of the hosts that dial it.
//!
//! Its monitor knows only their names. Their states are joined by the command that looks, since
//! a round on every host for each change on any would cost the square of the fleet.

use std::collections::HashSet;

use crate::error::Result;
use crate::fleet::with_own_mail;
use crate::model::host::Names;
use crate::model::{Agent, HostRow, LinkState, Snapshot, age};
use crate::os;
use crate::settings::Settings;
use crate::store::{Store, hosts, mailbox};

pub fn join(store: &Store, snapshot: &mut Snapshot) -> Result<()> {
    for host in hosts::callers(store)? {
        let Some(names) = hosts::read::<Names>(store, &host)? else { continue };
        let states = hosts::read::<hosts::States>(store, &host)?.unwrap_or_default().states;
        let (is_up, mailboxes) =
            (hosts::is_calling(store, &host), HashSet::<_>::from_iter(mailbox::all(store)?));
        let forget = Settings::load().unwrap_or_default().forget;
        let before = snapshot.shown().count();
        for brief in states {
            let Some(card) = names.cards.get(&brief.id) else { continue };
            let entries = if mailboxes.contains(&brief.id) {
                mailbox::entries(store, brief.id)?
            } else {
                Vec::new()
            };
            let agent = with_own_mail(
                brief.into_agent(card.name.clone()),
                &entries,
                (!is_up).then_some(&host),
            );
            let hidden = agent.hidden || !is_up && age(agent.since, os::now()) > forget;
            snapshot.agents.push(Agent { hidden, ..agent });
        }
        snapshot.hosts.push(HostRow {
            name: host,
            dials_us: true,
            state: if is_up { LinkState::Connected } else { LinkState::Down },
            agents: snapshot.shown().count() - before,
            error: (!is_up).then(|| "it dials this host, and is not connected".into()),
        });
        snapshot.sort();
    }
    Ok(())
}

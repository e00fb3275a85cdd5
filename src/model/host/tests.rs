use chrono::TimeDelta;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::model::{
    Agent, AgentId, AgentName, Basis, Link, Message, Origin, Record, Registry, State, Time,
};

/// The link to `gpu`, as `laptop` sees it.
fn dialled() -> Link {
    Link { host: "gpu".parse().unwrap(), own_name: "laptop".parse().unwrap(), dials_us: false }
}

fn name(text: &str) -> AgentName {
    AgentName::try_from(text.to_owned()).unwrap()
}

fn record(text: &str) -> Record {
    Record::new(AgentId::derived(text), name(text), Origin::Registered, Time::UNIX_EPOCH)
}

fn claimed_name() -> impl Strategy<Value = AgentName> {
    "(lead|ADMIN|admin|BELFRY|x)(@(laptop|LAPTOP|gpu|dev))?".prop_map(|text| name(&text))
}

fn any_time() -> impl Strategy<Value = Time> {
    let (first, last) = (Time::MIN_UTC.timestamp(), Time::MAX_UTC.timestamp());
    (first..last).prop_map(|seconds| Time::from_timestamp(seconds, 0).unwrap())
}

#[test]
fn a_state_keeps_its_start_when_the_offset_is_measured_anew() {
    let (link, at) = (dialled(), |seconds| Time::UNIX_EPOCH + TimeDelta::seconds(seconds));
    let row = |since, offset, last| {
        let agent = Agent::bare(AgentId::derived("x"), name("x"), State::Idle, Basis::Hook, since);
        FarRow::new(agent, &link, TimeDelta::seconds(offset), last).unwrap()
    };
    let first = row(at(100), 10, None);
    assert_eq!(first.agent.since, at(110));
    assert_eq!(row(at(100), 11, Some(&first)).agent.since, at(110));
    assert_eq!(row(at(200), 11, Some(&first)).agent.since, at(211));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_far_hosts_mail_is_from_one_of_its_own_names(
        from in claimed_name(),
        via in claimed_name(),
        sender in prop::sample::select(vec![AgentId::ADMIN, AgentId::derived("lead")]),
    ) {
        let registry = Registry { agents: vec![record("lead")], ..Registry::default() };
        let theirs: Message = serde_json::from_value(json!({
            "version": 1, "id": "01ARZ3NDEKTSV4RRFFQ69G5FAV", "kind": "letter", "from": from,
            "via": via, "sender": sender, "to": "lead", "mailbox": registry.agents[0].id,
            "for_role": false, "priority": "normal", "body": "hi", "sent": Time::UNIX_EPOCH,
            "answers": [], "wants_reply": false, "depth": 3, "parked": false, "by_person": true,
        })).unwrap();
        let taken = dialled().message_here(theirs, &registry, TimeDelta::zero());
        prop_assert_eq!(taken.is_some(), from.host().is_none());
        if let Some(Message { from, via, sender: here, by_person, depth, .. }) = taken {
            prop_assert_eq!([from.host(), via.as_ref().unwrap().host()], [Some("gpu"); 2]);
            prop_assert!(here != Some(sender) && !by_person && depth == 3);
        }
    }

    #[test]
    fn a_far_hosts_cards_name_only_its_own_agents_and_no_orchestrator(
        claimed in prop::collection::vec(claimed_name(), 0..8),
    ) {
        let mut names = Names::new(dialled());
        for name in claimed {
            names.add(Card {
                id: AgentId::derived(name.as_str()), name, origin: Origin::Registered,
                is_present: true, can_be_restored: false, is_orchestrator: true, lead: None,
            });
        }
        for record in names.into_records() {
            prop_assert_eq!(record.name.host(), Some("gpu"));
            prop_assert!(!record.is_orchestrator() && record.id != AgentId::derived("lead"));
        }
    }

    #[test]
    fn a_far_row_is_short_and_plain_and_its_times_can_be_printed(
        message in "(?s).{0,2000}",
        since in any_time(),
        clock in any_time(),
    ) {
        let mut agent = Agent::bare(AgentId::derived("x"), name("x"), State::Idle, Basis::Hook, since);
        agent.row.message = Some(message);
        let FarRow { agent, .. } = FarRow::new(agent, &dialled(), Time::UNIX_EPOCH - clock, None).unwrap();
        let message = agent.row.message.unwrap();
        prop_assert!(message.len() <= 512 && !message.contains(char::is_control));
        prop_assert_eq!(json!(agent.row.since).as_str().unwrap().len(), "1970-01-01T00:00:00Z".len());
    }
}

//! Each limit is refused by name, with little memory and however much more there is.

use std::fs::{self, File};

use crate::support::*;

#[test]
fn endless_input_is_refused_and_nothing_is_stored() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead --role orchestrator").ok();

    for command in ["send lead -", "notify --completion --agent a --summary -", "route"] {
        let said = fleet.capped(64, &format!("yes | belfry {command}")).exits(1).stderr;
        assert!(said.contains("8 MiB"), "{command}: {said}");
        let long = format!(
            "{{ echo '@a -> @lead:'; yes $(seq 99) | head -c 8000000; }} | belfry {command}"
        );
        let said = fleet.capped(64, &long).exits(1).stderr;
        assert!(said.contains("256 KiB"), "{command}: {said}");
    }
    assert_eq!(fleet.capped(64, "yes | belfry hook claude").ok().stdout, "");

    assert!(fleet.messages().is_empty());
}

#[test]
fn a_file_of_a_terabyte_is_refused_unread() {
    let fleet = TestFleet::new();
    let huge = |path: &str| File::create(fleet.write(path, "")).unwrap().set_len(1 << 40).unwrap();
    let files = [
        "home/runtime/agent_status/agent-1.status.json",
        "home/.orch/completion-signals/worker.json",
        "home/.orch/agent-registry.json",
        "home/state/incoming/change.json",
    ];
    files.into_iter().for_each(huge);

    let _watch = fleet.capped(64, "exec belfry watch --project .").spawn();

    for name in files.map(|path| path.rsplit('/').next().unwrap()) {
        assert!(fleet.await_warning(name).contains("8 MiB"), "{name}");
    }
    assert!(fleet.monitor().is_some());
    huge("home/.config/belfry/config.toml");
    assert!(fleet.capped(64, "belfry start").exits(1).stderr.contains("8 MiB"));
}

#[test]
fn a_full_mailbox_refuses_letters_but_takes_a_signal() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead --role orchestrator").ok();
    let id = fleet.belfry("send lead first --json").ok().messages()[0]["id"].take();
    let queue =
        fleet.state().join(format!("mail/{}/queued", fleet.agent("lead")["id"].as_str().unwrap()));
    let first = queue.join(format!("{}.normal", id.as_str().unwrap()));
    for _ in 1..9_999 {
        fs::hard_link(&first, queue.join(format!("{}.normal", ulid::Ulid::generate()))).unwrap();
    }

    fleet.capped(64, "belfry send lead last").ok();
    let said = fleet.capped(64, "belfry send lead more").exits(1).stderr;
    fleet.capped(64, "belfry notify --completion --agent worker && belfry inbox ADMIN").ok();

    assert!(said.contains("10,000") && said.contains("belfry inbox lead"), "{said}");
    assert_eq!(fleet.agent("lead")["unread"], 10_001);
}

#[test]
fn a_flood_of_envelopes_is_refused_whole() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead").ok();

    let flood = fleet.capped(64, "yes '@a -> @lead: x' | head -c 8000000 | belfry route").exits(1);

    assert!(flood.stderr.contains("10,000"), "{flood:?}");
    assert!(fleet.messages().is_empty());
}

#[test]
fn hook_events_do_not_pile_up_without_a_monitor() {
    let fleet = TestFleet::new();
    let hook = |conversation: &str, event: &str| {
        let payload = json!({"session_id": conversation, "hook_event_name": event});
        fleet.belfry("hook claude").stdin(payload.to_string()).ok();
    };
    let events = fleet.state().join("events");
    let slots =
        || fs::read_dir(&events).unwrap().map(|slot| slot.unwrap().path()).collect::<Vec<_>>();
    for event in ["UserPromptSubmit", "PostToolUse", "Stop"].repeat(3) {
        hook("long", event);
    }
    let own = slots();
    assert_eq!(own.len(), 3);

    let ended = fleet.write("ended", fleet.read(&own[0]));
    for n in 0..20_000 {
        fs::hard_link(&ended, events.join(format!("{n:016x}.main.Stop"))).unwrap();
    }
    hook("long", "UserPromptSubmit");

    assert!(slots().len() <= 10_003, "{}", slots().len());
    assert!(own.iter().all(|slot| slot.exists()));
}

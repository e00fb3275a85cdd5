//! While a link is down, and when it is back.

use rustix::process::Signal;

use super::*;

#[test]
fn rows_go_stale_mail_waits_actions_fail_and_all_catches_up() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    near.belfry("register lead --role orchestrator").ok();
    let sshd = add_by_ssh(&near, "gpu", &far);
    let builder = there.agent("builder --orchestrator lead@laptop");
    builder.belfry("report working").ok();
    near.await_agent("builder@gpu", json!({"state": "working"}));

    sshd.stop();
    near.await_agent("builder@gpu", json!({"state": "working", "stale": true}));
    near.await_warning("host gpu is down");
    eventually_shows(|| here.segment(), "⊘1");
    await_link(&far, "laptop", "down");
    for action in [
        "type builder@gpu hello --force",
        "kill builder@gpu --force",
        "show builder@gpu",
        "spawn x@gpu -- true",
        "jump builder@gpu",
    ] {
        let said = here.belfry(action).exits(1).stderr;
        assert!(
            said.contains("the link to gpu is down") && said.contains("nothing was done"),
            "{said}"
        );
    }

    // Both ends outlast their monitors.
    near.monitor().unwrap().kill();
    far.monitor().unwrap().kill();
    near.await_agent("builder@gpu", json!({"state": "working", "stale": true}));
    let held = |fleet: &TestFleet, line: &str| {
        fleet.belfry("send --json").words(line).ok().messages()[0]["held"].to_string()
    };
    assert!(held(&near, "builder@gpu out --from lead").contains("the link to gpu is down"));
    assert!(held(&far, "lead@laptop back --from builder").contains("the link to laptop is down"));
    assert!(held(&far, "ADMIN help --from builder").contains("the link to laptop is down"));
    near.belfry("send builder@gpu regretted").ok();
    near.belfry("messages cancel").arg(near.message("regretted")["id"].as_str().unwrap()).ok();
    for state in ["idle", "working"] {
        builder.belfry("report").arg(state).ok();
    }

    sshd.start();
    near.await_agent("builder@gpu", json!({"stale": false}));
    assert_eq!(column(&far.await_mail("builder", 1), "body"), ["out"]);
    assert_eq!(column(&near.await_mail("ADMIN", 1), "body"), ["help"]);
    assert_eq!(column(&near.await_mail("lead", 1), "body"), ["back"]);
    let log = eventually_shows(|| near.belfry("log builder@gpu").ok().stdout, "idle → working");
    assert_eq!(log.matches("working → idle").count(), 1, "{log}");
    eventually("the mark to go", || here.segment(), |segment| !segment.contains('⊘'));
    assert_eq!((near.warnings(), builder.received_in_all()), (vec![], "".into()));
    assert_eq!(column(&far.agents(), "name"), ["builder", "lead@laptop"]);
}

#[test]
fn a_frozen_link_is_noticed_delays_nobody_and_types_nothing_when_it_thaws() {
    let (far, other, near) = (TestFleet::new(), TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let builder = there.agent("builder");
    builder.belfry("report working").ok();
    add_by_command(&near, "dev", &other);
    let sshd = add_by_ssh(&near, "gpu", &far);
    let frozen = sshd.sessions();
    let serve = *frozen.iter().find(|process| process.runs("belfry")).unwrap();
    let signal = |signal| frozen.iter().for_each(|process| process.signal(signal));
    // No new link may take the place of this one.
    let key = far.read("ssh/user.pub");
    far.write("ssh/user.pub", "");

    signal(Signal::STOP);
    let typing = near.belfry("type builder@gpu hello --force").spawn();
    other.belfry("report blocked --agent tester").ok();
    near.await_agent("tester@dev", json!({"state": "waiting"}));
    assert_eq!(host(&near, "gpu")["state"], "connected");
    let typed = typing.finish();
    assert!(typed.status == 4 && typed.stderr.contains("may or may not"), "{typed:?}");
    near.await_agent("builder@gpu", json!({"state": "working", "stale": true}));

    signal(Signal::CONT);
    serve.await_exit();
    far.write("ssh/user.pub", key);
    near.await_agent("builder@gpu", json!({"stale": false}));
    assert_eq!(builder.received_in_all(), "");
}

#[test]
fn a_new_link_displaces_a_frozen_one_and_alerts_to_nothing_again() {
    let (far, near) = (TestFleet::new(), TestFleet::new());
    near.settings("[alerts]\nstyles = ['desktop']\ngrace = '0s'\n");
    let here = near.server().with_belfry();
    let (client, sshd) = (here.attach(), add_by_ssh(&near, "gpu", &far));
    far.belfry("report blocked --agent builder").ok();
    eventually_shows(|| client.raw(), "builder@gpu is waiting");
    let serve = sshd.sessions().into_iter().find(|process| process.runs("belfry")).unwrap();

    serve.signal(Signal::STOP);
    near.ssh().unwrap().kill();
    serve.await_exit();
    far.belfry("report error --agent tester").ok();
    let raw = eventually_shows(|| client.raw(), "tester@gpu failed");
    assert_eq!(raw.matches("belfry: builder@gpu is waiting").count(), 1, "{raw}");
}

#[test]
fn a_far_monitor_that_dies_or_hangs_does_not_freeze_its_rows() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let claude = there.mock("claude", "builder");
    add_by_command(&near, "gpu", &far);

    let dead = far.monitor().unwrap();
    dead.kill();
    let monitor = eventually("a new monitor", || far.monitor(), Option::is_some).unwrap();
    far.belfry("hosts").ok();
    monitor.signal(Signal::STOP);
    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    near.await_agent("builder@gpu", json!({"state": "working"}));
    near.await_warning("on gpu: the monitor is suspended");
}

#[test]
fn a_far_state_folder_that_is_deleted_gets_its_unread_mail_again() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let _builder = there.agent("builder");
    add_by_command(&near, "gpu", &far);
    near.belfry("send builder@gpu precious").ok();
    far.await_mail("builder", 1);

    // Offered before the monitor there has written its names again, it would come back undeliverable.
    let monitor = near.monitor().unwrap();
    monitor.signal(Signal::STOP);
    far.delete_state();
    monitor.signal(Signal::CONT);
    assert_eq!(column(&far.await_mail("builder", 1), "body"), ["precious"]);
}

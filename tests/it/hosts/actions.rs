//! Actions on far agents, and their guards over there.

use super::*;

const IDLE: &str = "screens/claude/idle-03-finished.ansi";
const WORKING: &str = "screens/claude/turn-03-streaming.ansi";

#[track_caller]
fn await_keys(agent: &Mock, end: &str) {
    eventually(end, || agent.received(), |all| all.ends_with(end));
}

#[test]
fn a_far_agent_is_typed_to_interrupted_answered_and_read() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let agent = there.mock("claude", "builder");
    let _sshd = add_by_ssh(&near, "gpu", &far);
    agent.print("\x1b[?2004h");
    let act = |line: &str, key: &str, then: &str| {
        let running = near.belfry(line).spawn();
        await_keys(&agent, key);
        agent.draw(&fixture(then));
        let outcome = running.finish();
        assert_eq!(outcome.status, 0, "{outcome:?}");
    };

    agent.draw(&fixture(WORKING));
    near.await_agent("builder@gpu", json!({"state": "working"}));
    assert!(
        near.belfry("type builder@gpu hello")
            .exits(3)
            .stderr
            .contains("on gpu: builder is working")
    );
    near.belfry("type builder@gpu hello --wait --timeout 1ms").exits(4);
    near.belfry("send builder@gpu hello --keys").exits(3);
    near.belfry("approve builder@gpu").exits(3);
    assert_eq!(agent.received_in_all(), "");
    act("interrupt builder@gpu", "\x1b", IDLE);

    let typing = near.belfry("type builder@gpu --wait").arg("it's $(here) é").spawn();
    assert!(agent.take_paste(draft).ends_with(&(pasted("it's $(here) é") + "\r")));
    agent.draw(&fixture(WORKING));
    assert_eq!(typing.finish().line(), "typed to builder@gpu");

    agent.draw(&fixture("screens/claude/question-01-dialog.ansi"));
    near.await_agent("builder@gpu", json!({"options": ["Red", "Blue", "Type something else"]}));
    act("answer builder blue", "2", WORKING);

    for (command, line, key) in [("ls", "approve", "1"), ("rm x", "deny", "4")] {
        agent.draw(&dialog(command));
        let is_it =
            |row: &Value| row["message"].as_str().is_some_and(|text| text.ends_with(command));
        let request = eventually(command, || near.agent("builder@gpu"), is_it)["request"].take();
        near.belfry(line).words("builder@gpu --request 0000").exits(3);
        act(&format!("{line} builder@gpu --request {request}"), key, WORKING);
    }

    agent.draw(&fixture(IDLE));
    agent.hook("Stop", json!({"last_assistant_message": "All\ndone"}));
    assert!(has(
        &near.belfry("read builder@gpu --json").ok().json(),
        &json!({"name": "builder@gpu", "reply": "All\ndone"})
    ));
    assert_eq!(
        near.belfry("read builder@gpu --screen").ok().stdout,
        far.belfry("read builder --screen").ok().stdout
    );
    let shown = near.belfry("show builder@gpu --json").ok().json();
    assert!(has(&shown["agent"], &json!({"name": "builder@gpu", "state": "idle"})), "{shown}");
    assert!(shown["evidence"].to_string().contains("finished a turn"), "{shown}");
    eventually_shows(|| near.belfry("log builder@gpu").ok().stdout, "typed to by ADMIN (approve)");
}

#[test]
fn an_agent_spawns_a_worker_on_a_host_without_tmux_and_ends_only_its_own() {
    let (far, near) = (TestFleet::new(), laptop());
    let (repository, here) = (far.repository("home/shop"), near.server().with_belfry());
    let _sshd = add_by_ssh(&near, "gpu", &far);
    let lead = here.member("claude", "lead");

    let spawn =
        lead.belfry("spawn builder@gpu --worktree --json --project").arg(near.home().join("shop"));
    let row = spawn.words("-- sleep 600").ok().json()["agent"].take();
    let there = far.default_server();
    assert!(
        has(&row, &json!({"name": "builder@gpu", "orchestrator": "lead", "branch": "builder"})),
        "{row}"
    );
    assert_eq!(there.windows(), ["belfry:builder"]);
    assert_eq!(far.agent("builder")["orchestrator"], "lead@laptop");
    let said = near.belfry("spawn builder@gpu -- sleep 600").exits(1).stderr;
    assert!(said.contains("on gpu: the name builder is in use"), "{said}");

    let folder = std::path::Path::new(row["folder"].as_str().unwrap());
    assert!(folder != repository);
    far.write(folder.join("new.txt"), [b"caf\xe9\n".repeat(100_000)].concat());
    let sum =
        |fleet: &TestFleet, name| fleet.sh(r#"belfry diff "$1" | cksum"#).arg(name).ok().stdout;
    assert_eq!(sum(&near, "builder@gpu"), sum(&far, "builder"));
    assert!(near.belfry("diff builder@gpu --stat").ok().stdout.contains("new.txt"));

    assert!(
        near.belfry("spawn other@gpu -- sleep 600")
            .ok()
            .line()
            .starts_with("spawned other@gpu in %")
    );
    assert!(lead.belfry("kill other@gpu").exits(3).stderr.contains("no worker of lead@laptop"));
    assert!(lead.belfry("type builder@gpu hello --force").exits(3).stderr.contains("may not type"));
    near.belfry("kill other@gpu lead").exits(2);
    lead.belfry("kill builder@gpu --force --remove-worktree").exits(3);
    assert_eq!(lead.belfry("kill builder@gpu --force").ok().line(), "on gpu: killed builder");
    assert_eq!(near.agent("builder@gpu")["state"], "exited");
    near.belfry("dismiss builder@gpu").ok();
    assert_eq!(
        column(&near.agents(), "name").iter().filter(|name| name.contains('@')).collect::<Vec<_>>(),
        ["other@gpu"]
    );
    assert!(
        near.belfry("spawn x@nowhere -- true").exits(1).stderr.contains("no host is named nowhere")
    );
}

#[test]
fn the_dashboard_previews_a_far_pane_and_acts_on_it() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (builder, client) = (there.agent("builder"), here.attach());
    builder.belfry("report blocked -m 'Which schema?'").ok();
    builder.print("over there");
    add_by_command(&near, "dev", &far);

    client.type_keys("\x02A");
    let screen = eventually_shows(|| client.screen(), "over there");
    assert!(screen.contains("builder@dev") && screen.contains("Which schema?"), "{screen}");
    builder.print(", and live");
    eventually_shows(|| client.screen(), "over there, and live");
    client.type_keys("z");
    eventually_shows(|| client.screen(), "Snoozed builder@dev");
    assert_eq!(near.agent("builder@dev")["attention"], Value::Null);
    client.type_keys("n");
    eventually_shows(|| client.screen(), "only on its own host");
    client.type_keys("mThe new one\r");
    assert_eq!(far.await_mail("builder", 1)[0]["body"], "The new one");
}

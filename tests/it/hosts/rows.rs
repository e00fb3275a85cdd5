//! Far agents in every view, and what a far host learns in return.

use super::*;

#[test]
fn a_far_agent_is_in_the_segment_the_list_a_wait_the_log_a_recap_and_alerts() {
    let (far, near) = (TestFleet::new(), TestFleet::new());
    let heard = near.path("heard");
    let command = near.program(
        "tell",
        &format!("echo \"$BELFRY_EVENT_AGENT $BELFRY_EVENT_STATE\" >>{}", quote(&heard)),
    );
    near.settings(&format!(
        "[alerts]\nstyles = ['desktop']\ngrace = '0s'\ncommand = [{command:?}]\n"
    ));
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (claude, client) = (there.mock("claude", "builder"), here.attach());
    let _sshd = add_by_ssh(&near, "gpu", &far);

    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    near.await_agent(
        "builder@gpu",
        json!({"state": "working", "host": "gpu", "kind": "claude", "stale": false}),
    );
    let waiting = near.belfry("wait builder@gpu --json").spawn();
    claude.hook("Stop", json!({"last_assistant_message": "Shipped"}));
    assert_eq!(waiting.finish().json()["agents"][0]["name"], "builder@gpu");
    eventually_shows(|| client.raw(), "builder@gpu has finished: Shipped");

    claude.hook("UserPromptSubmit", json!({"prompt": "Again"}));
    claude.hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    eventually_shows(|| here.segment(), "builder@gpu waiting ?1");
    eventually_shows(|| client.raw(), "builder@gpu needs approval: Bash: ls");
    eventually_shows(|| near.read(&heard), "builder@gpu waiting");
    eventually_shows(
        || near.belfry("log builder").ok().stdout,
        "builder@gpu   working → waiting (approval)",
    );
    let elsewhere = near.belfry("list --json --project").arg(near.folder("elsewhere")).ok().json();
    assert_eq!(elsewhere["warnings"], json!([]));
    let recap = near.belfry("recap --json").ok().json();
    assert!(
        has(&recap["agents"][0], &json!({"name": "builder@gpu", "state": "waiting", "turns": 1})),
        "{recap}"
    );
    assert_eq!(near.journal().len(), far.journal().len());
}

#[test]
fn a_far_name_that_changes_only_its_case_is_shown_so() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let builder = there.agent("builder");
    add_by_command(&near, "gpu", &far);
    near.await_agent("builder@gpu", json!({}));

    builder.belfry("register Builder").ok();

    near.await_agent("Builder@gpu", json!({}));
    let sent = || near.belfry("send builder@gpu hello --json").ok().messages()[0]["to"].take();
    eventually_eq(sent, "Builder@gpu");
}

#[test]
fn a_bare_name_is_the_local_agent_else_the_only_far_one() {
    let (gpu, dev, near) = (TestFleet::new(), TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    add_by_command(&near, "gpu", &gpu);
    add_by_command(&near, "dev", &dev);
    let sent_to = |name: &str| {
        near.belfry("send --json").arg(name).arg("hello").ok().messages()[0]["to"].clone()
    };

    gpu.belfry("register builder").ok();
    near.await_agent("builder@gpu", json!({}));
    assert_eq!(sent_to("builder"), "builder@gpu");
    dev.belfry("register builder").ok();
    near.await_agent("builder@dev", json!({}));
    let said = near.belfry("send builder hello").exits(1).stderr;
    assert!(said.contains("builder@dev, builder@gpu"), "{said}");
    near.belfry("register builder").ok();
    assert_eq!(
        [sent_to("builder"), sent_to("builder@laptop"), sent_to("@BUILDER@Dev")],
        ["builder", "builder", "builder@dev"]
    );

    assert!(
        near.belfry("send bulder@gpu hello")
            .exits(1)
            .stderr
            .contains("did you mean \"builder@gpu\"")
    );
    near.belfry("register other@gpu").exits(2);
    for local_only in [
        "inbox builder@gpu",
        "unregister builder@gpu",
        "restore builder@gpu",
        "send ADMIN hello --from builder@gpu",
        "report done --agent builder@gpu",
    ] {
        assert_ne!(near.belfry(local_only).run().status, 0, "{local_only}");
    }
}

#[test]
fn a_far_host_learns_names_and_states_and_no_text() {
    let (gpu, dev, near) = (TestFleet::new(), TestFleet::new(), laptop());
    let (there, here) = (gpu.server().with_belfry(), near.server().with_belfry());
    let lead = here.agent_in("lead --role secret-role", &near.folder("secret-project"));
    lead.belfry("report blocked -m secret-message --progress secret-progress").ok();
    dev.belfry("report working --agent other -m secret-of-dev").ok();
    add_by_command(&near, "dev", &dev);
    let recorder = near.program(
        "record",
        &format!(r#"tee {} | {} "$@""#, quote(near.path("sent")), quote(gpu.way_in())),
    );
    near.belfry("host add gpu --").arg(recorder).ok();

    gpu.await_agent(
        "lead@laptop",
        json!({"state": "waiting", "host": "laptop", "message": null, "attention": null}),
    );
    gpu.await_agent("other@dev", json!({"state": "working", "host": "dev"}));
    let waiting = gpu.belfry("wait other@dev").spawn();
    dev.belfry("report done --agent other").ok();
    assert_eq!(waiting.finish().status, 0);

    let sent = near.read("sent");
    assert!(sent.contains("lead") && !sent.contains("secret") && !sent.contains("/tmp"), "{sent}");
    assert_eq!(there.segment(), "");
    for action in [
        "type lead@laptop hello",
        "kill lead@laptop",
        "read lead@laptop --screen",
        "spawn x@laptop -- true",
    ] {
        assert!(gpu.belfry(action).exits(3).stderr.contains("may ask nothing"), "{action}");
    }
    assert_eq!(lead.received_in_all(), "");
}

#[test]
fn the_times_of_a_host_whose_clock_is_hours_off_are_corrected() {
    let (far, near) = (TestFleet::new(), laptop());
    let machine = far.machine();
    machine.move_clock(-5);
    let (_watch, _here) = (machine.watch(), near.server().with_belfry());
    add_by_command(&near, "gpu", &far);

    let start = chrono::Utc::now() - chrono::TimeDelta::minutes(1);
    far.belfry("report blocked --agent builder").ok();
    far.belfry("send ADMIN hello --from builder").ok();
    let since = near.await_agent("builder@gpu", json!({"state": "waiting"}))["since"].take();
    let sent = near.await_mail("ADMIN", 1)[0]["sent"].take();
    let logged =
        near.journal().into_iter().find(|entry| entry["event"] == "transition").unwrap()["at"]
            .take();
    for at in [since, sent, logged] {
        let at: chrono::DateTime<chrono::Utc> = at.as_str().unwrap().parse().unwrap();
        assert!((start..chrono::Utc::now() + chrono::TimeDelta::minutes(1)).contains(&at), "{at}");
    }
}

#[test]
fn a_far_host_shows_a_near_agent_with_no_evidence_of_its_own() {
    let (far, near) = (TestFleet::new(), laptop());
    let here = near.server().with_belfry();
    let lead = here.agent("lead");
    lead.belfry("report working").ok();
    add_by_command(&near, "gpu", &far);
    far.await_agent("lead@laptop", json!({"state": "working"}));

    let shown = far.belfry("show lead@laptop --json").ok().json();

    assert_eq!(shown["evidence"][0]["says"], "its host says so");
}

#[test]
fn far_agents_are_stale_while_belfry_is_stopped_in_their_server() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let _builder = there.agent("builder");
    add_by_command(&near, "gpu", &far);
    near.await_agent("builder@gpu", json!({"stale": false}));

    there.belfry("stop").ok();
    near.await_agent("builder@gpu", json!({"stale": true, "location": null}));

    there.belfry("start").ok();
    near.await_agent("builder@gpu", json!({"stale": false, "location": "main:1.0"}));
}

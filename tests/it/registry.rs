//! Who is who: `register`, `unregister`, `spawn` and `whoami`.

use crate::support::*;

#[test]
fn register_names_the_calling_pane_or_the_one_given() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let shop = fleet.folder("shop");
    let (lead, worker) = (tmux.window_in("one", &shop), tmux.window("two"));

    lead.belfry("register @Lead --role orchestrator").ok();
    lead.belfry(&format!("register worker --pane {} --orchestrator lead", worker.id)).ok();

    let place = json!({"pane": lead.id, "window": lead.window, "location": "main:1.0",
        "server": tmux.socket, "project": shop, "role": "orchestrator"});
    assert!(has(&fleet.agent("Lead"), &place), "{}", fleet.agent("Lead"));
    assert_eq!(fleet.agent("worker")["orchestrator"], "Lead");
    assert_eq!(worker.belfry("whoami").ok().line(), "worker");
    for alias in ["LEAD", "@lead", &lead.id] {
        assert_eq!(tmux.belfry("show --json").arg(alias).ok().json()["agent"]["name"], "Lead");
    }
}

#[test]
fn the_caller_is_the_variable_else_the_pane_else_the_person() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    fleet.belfry("register remote").ok();

    assert_eq!(worker.belfry("whoami").env("BELFRY_AGENT", "remote").ok().line(), "remote");
    assert_eq!(worker.sh("sh -c 'belfry whoami; :'; :").ok().line(), "worker");
    assert_eq!(tmux.window("editor").belfry("whoami").ok().line(), "ADMIN");
    assert_eq!(fleet.belfry("whoami").ok().line(), "ADMIN");
}

#[test]
fn a_command_from_outside_is_not_given_a_pane_by_its_folder() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let shop = fleet.folder("shop");
    let _worker = tmux.agent_in("worker", &shop);
    tmux.tmux("select-window -t worker");

    let outsider = |line| tmux.belfry(line).current_dir(&shop);

    assert_eq!(outsider("whoami").ok().line(), "ADMIN");
    outsider("notify --completion").exits(1);
    assert_ne!(fleet.agent("worker")["state"], "done");
}

#[test]
fn a_bad_or_reserved_name_or_a_missing_pane_is_refused() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.window("worker");
    let long = "x".repeat(65);

    for name in ["ALL", "admin", "Orchestrator", "belfry", "a b", "../up", "tail-", "#(x)", &long] {
        let outcome = pane.belfry("register").arg(name).run();
        assert!(matches!(outcome.status, 1 | 2) && !outcome.stderr.is_empty(), "{outcome:?}");
    }
    assert!(pane.belfry("register worker --pane %99").exits(1).stderr.contains("%99"));
    assert!(fleet.agents().is_empty());
}

#[test]
fn a_name_that_a_live_pane_holds_is_not_taken_from_it() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let first = tmux.agent("worker");

    first.belfry("register worker").ok();
    tmux.window("second").belfry("register WORKER").run();

    assert_eq!(fleet.agent("worker")["pane"], first.id);
}

#[test]
fn a_name_that_changes_only_its_case_is_shown_so() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.window("one");
    pane.belfry("register worker").ok();
    fleet.await_agent("worker", json!({"pane": pane.id}));

    tmux.belfry("register WORKER --pane").arg(&pane.id).ok();

    assert_eq!(fleet.list()["agents"][0]["name"], "WORKER");
}

#[test]
fn unregister_forgets_an_agent_and_leaves_its_pane_running() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report working").ok();

    fleet.belfry("unregister worker").ok();

    eventually("it to go", || fleet.agents(), Vec::is_empty);
    assert!(worker.process.is_alive());
    assert!(fleet.belfry("unregister worker").exits(1).stderr.contains("worker"));
}

#[test]
fn automatic_names_come_from_the_window_or_the_folder_and_never_collide() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let unnamed = tmux.open(tmux.command("new-window -d"), &fleet.folder("shop"));
    let panes = [tmux.window("builder"), tmux.window("builder"), unnamed];

    let names = panes.each_ref().map(|pane| {
        pane.belfry("report working").ok();
        pane.belfry("whoami").ok().line()
    });

    assert_eq!((names[0].as_str(), names[2].as_str()), ("builder", "shop"));
    assert!(names[1].starts_with("builder") && names[1] != names[0], "{names:?}");
    tmux.tmux(&format!("rename-window -t {} other", panes[0].id));
    tmux.belfry("start").ok();
    assert_eq!(fleet.agent("builder")["pane"], panes[0].id);
}

#[test]
fn spawn_opens_a_background_window_whose_agent_reports_to_the_caller() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let shop = fleet.folder("shop");
    let (lead, _other) = (tmux.agent_in("lead", &shop), tmux.agent("other --role orchestrator"));
    let script = r#"belfry notify --completion --summary "$(belfry whoami) in $PWD: $1"; exec cat"#;

    lead.belfry("spawn builder -- sh -c").arg(script).arg("sh").arg("a 'b' #{c};").ok();

    assert_eq!(fleet.agent("builder")["orchestrator"], "lead");
    let summary = format!("builder in {}: a 'b' #{{c}};", shop.display());
    assert_eq!(column(&fleet.await_mail("lead", 1), "body"), [summary]);
    assert_eq!(tmux.format("main:", "#{window_name}"), "home");
    assert_eq!(tmux.format("main:builder", "#{pane_id}"), fleet.agent("builder")["pane"]);
}

#[test]
fn a_spawned_command_that_signals_and_exits_at_once_is_done() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let lead = tmux.agent("lead --role orchestrator");

    lead.belfry("spawn quick -- belfry notify --completion --summary finished").ok();

    eventually_eq(|| tmux.tmux("list-windows -F '#W'"), "home\nlead");
    fleet.await_agent("quick", json!({"state": "done"}));
    tmux.belfry("start").ok();
    assert_eq!(column(&fleet.await_mail("lead", 1), "body"), ["finished"]);
}

#[test]
fn an_agent_whose_pane_ends_keeps_what_it_declared_or_else_exited_or_crashed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let cases = [
        ("done", json!({"state": "done"})),
        ("idle", json!({"state": "exited"})),
        ("working", json!({"state": "error", "reason": "crashed"})),
    ];

    for (declared, expected) in cases {
        let name = format!("was-{declared}");
        let pane = tmux.agent(&name);
        pane.belfry("report").arg(declared).ok();
        pane.exit(1);
        fleet.await_agent(&name, expected);
    }
}

#[test]
fn a_pane_id_that_a_new_server_gives_out_again_is_not_the_old_agent() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let old = tmux.agent("worker");
    fleet.belfry("send worker 'still for you'").ok();
    tmux.kill();

    let (tmux, other) = (fleet.server().with_belfry(), fleet.server_named("two").with_belfry());
    let (new, lookalike) = (tmux.window("worker"), other.window("worker"));
    assert_eq!((&new.id, &lookalike.id), (&old.id, &old.id));

    fleet.await_agent("worker", json!({"state": "exited", "pane": null}));
    assert_eq!(new.belfry("whoami").ok().line(), "ADMIN");
    assert_eq!(lookalike.belfry("whoami").ok().line(), "ADMIN");

    new.belfry("register worker").ok();
    assert!(new.belfry("inbox").ok().stdout.contains("still for you"));
    assert_eq!(new.received() + &lookalike.received(), "");
}

#[test]
fn unregister_says_when_a_file_still_names_the_agent() {
    let fleet = TestFleet::new();
    fleet.write("home/shop/runtime/agent_status/agent-7.status.json", r#"{"status": "idle"}"#);
    let _watch = fleet.watch("--project shop");

    let said = fleet.belfry("unregister agent-7").ok().stderr;

    assert!(
        said.contains("stays listed while a status file in") && said.contains("shop"),
        "{said}"
    );
}

#[test]
fn list_names_the_project_that_has_no_agents() {
    let fleet = TestFleet::new();
    fleet.belfry("register lead").ok();
    let blog = fleet.folder("blog");

    let listed = fleet.belfry("list --project").arg(&blog).ok();

    assert_eq!(listed.line(), format!("No agents in {}.", blog.display()));
}

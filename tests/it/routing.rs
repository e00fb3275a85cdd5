//! Who gets a message: envelopes, `@ORCHESTRATOR`, `@ALL` and `@ADMIN`.

use crate::support::*;

/// Sends something, and returns whom it went to.
#[track_caller]
fn recipients(send: Cmd) -> Vec<String> {
    let mut names = column(&send.arg("--json").ok().messages(), "to");
    names.sort();
    names
}

#[test]
fn the_sample_messages_parse_as_labelled() {
    let fleet = TestFleet::new();

    for line in fixture("cases/messages.jsonl").lines() {
        let case: Value = line.parse().unwrap();
        let route = fleet.belfry("route --dry-run --json").stdin(case["input"].as_str().unwrap());
        let rows = route.ok().messages();

        let recipients = case["expect"]["to"].as_array().cloned().unwrap_or_default();
        assert_eq!(rows.len(), recipients.len(), "{case}: {rows:?}");
        for (row, to) in rows.iter().zip(recipients) {
            let mut expected = case["expect"].clone();
            expected["to"] = to;
            assert!(has(row, &expected), "{case}: {row}");
        }
    }
    assert!(fleet.messages().is_empty());
}

#[test]
fn each_worker_reaches_its_own_orchestrator_however_windows_are_shuffled() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (shop, blog) = (fleet.folder("shop"), fleet.folder("shop-blog"));
    let shop_lead = tmux.agent_in("shop-lead --role orchestrator", &shop);
    let blog_lead = tmux.agent_in("blog-lead --role orchestrator", &blog);
    let cart = tmux.agent_in("cart", &fleet.folder("shop/cart"));
    let feed = tmux.agent_in("feed", &blog);
    let shuffles = [
        "list-windows".to_owned(),
        "kill-window -t home ; move-window -r".to_owned(),
        format!("swap-window -d -s {} -t {}", shop_lead.id, blog_lead.id),
        format!("renamew -t {} blog-lead ; renamew -t {} shop-lead", shop_lead.id, blog_lead.id),
        format!("new-session -d -s other cat ; move-window -d -s {} -t other:", shop_lead.id),
        format!("join-pane -d -s {} -t {}", cart.id, blog_lead.id),
    ];

    for shuffle in shuffles {
        tmux.tmux(&shuffle);
        for (worker, name, lead) in [(&cart, "cart", &shop_lead), (&feed, "feed", &blog_lead)] {
            worker.belfry("send ORCHESTRATOR hello").ok();
            worker.belfry("notify --completion").ok();
            eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
            let inbox = lead.belfry("inbox --json").ok().messages();
            assert_eq!(column(&inbox, "from"), [name, name], "after {shuffle}");
        }
    }
    fleet.await_agent("shop-lead", json!({"location": "other:1.0"}));
}

#[test]
fn the_orchestrator_is_the_recorded_one_else_the_nearest_else_the_only_one() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let to_orchestrator = |pane: &Pane| recipients(pane.belfry("send ORCHESTRATOR hello"));
    let (outer, inner) = (fleet.folder("mono"), fleet.folder("mono/api"));
    let _outer = tmux.agent_in("outer --role orchestrator", &outer);
    let stray = tmux.agent_in("stray", &fleet.folder("elsewhere"));
    assert_eq!(to_orchestrator(&stray), ["outer"]);

    let _inner = tmux.agent_in("inner --role orchestrator", &inner);
    let deep = fleet.folder("mono/api/src");
    assert_eq!(to_orchestrator(&tmux.agent_in("near", &deep)), ["inner"]);
    assert_eq!(to_orchestrator(&tmux.agent_in("loyal --orchestrator outer", &deep)), ["outer"]);
    assert_eq!(to_orchestrator(&stray), ["ADMIN"]);
    assert_eq!(recipients(stray.belfry("send NEXUS hello")), ["ADMIN"]);
}

#[test]
fn a_git_worktree_belongs_to_its_main_checkout() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let admin = fleet.folder("shop/.git/worktrees/cart");
    fleet.write("shop/.git/HEAD", "ref: refs/heads/main\n");
    fleet.write(admin.join("commondir"), "../..\n");
    fleet.write("trees/cart/.git", format!("gitdir: {}\n", admin.display()));
    let _shop = tmux.agent_in("shop-lead --role orchestrator", &fleet.path("shop"));
    let _blog = tmux.agent_in("blog-lead --role orchestrator", &fleet.folder("blog"));

    let worker = tmux.agent_in("cart", &fleet.folder("trees/cart/src"));

    assert_eq!(recipients(worker.belfry("send ORCHESTRATOR hello")), ["shop-lead"]);
}

#[test]
fn a_restarted_orchestrator_gets_the_mail_that_came_meanwhile() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let lead = tmux.agent("lead --role orchestrator");
    let worker = tmux.agent("worker --orchestrator lead");
    lead.exit(0);
    fleet.await_agent("lead", json!({"state": "exited"}));

    worker.belfry("send ORCHESTRATOR 'are you there?'").ok();

    let again = tmux.agent("lead --role orchestrator");
    assert!(again.belfry("inbox").ok().stdout.contains("are you there?"));
}

#[test]
fn all_is_the_senders_team_or_from_the_person_every_live_agent() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (shop, blog) = (fleet.folder("shop"), fleet.folder("blog"));
    let lead = tmux.agent_in("lead --role orchestrator", &shop);
    let [cart, _pay] = ["cart", "pay"].map(|name| tmux.agent_in(name, &shop));
    let [feed, _tags, gone] = ["feed", "tags", "gone"].map(|name| tmux.agent_in(name, &blog));
    gone.exit(0);
    fleet.await_agent("gone", json!({"state": "exited"}));

    assert_eq!(recipients(lead.belfry("send ALL freeze")), ["cart", "pay"]);
    assert_eq!(recipients(cart.belfry("send ALL freeze")), ["lead", "pay"]);
    assert_eq!(recipients(feed.belfry("send ALL freeze")), ["tags"]);
    assert_eq!(recipients(fleet.belfry("send ALL stop")), ["cart", "feed", "lead", "pay", "tags"]);
}

#[test]
fn mail_for_the_person_shows_in_the_segment_until_it_is_read() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.belfry("report idle").ok();
    let quiet = fleet.belfry("segment --format plain").ok().line();

    worker.belfry("send '@worker → @ADMIN [HELP]: the disk is full'").ok();

    eventually("unread mail", || tmux.segment(), |text| !text.is_empty() && *text != quiet);
    let mut terminal = fleet.belfry("inbox").on_terminal(100, 24);
    assert_eq!(terminal.finish(), Some(0));
    eventually_shows(|| terminal.screen(), "the disk is full");
    eventually_eq(|| tmux.segment(), quiet);
}

#[test]
fn a_misspelt_name_stores_nothing_for_anyone_and_suggests_the_nearest() {
    let fleet = TestFleet::new();
    fleet.belfry("register reviewer").ok();
    fleet.belfry("register builder").ok();

    let outcome = fleet.belfry("send '@ADMIN → @builder, @reviwer: look'").exits(1);

    assert!(outcome.stderr.contains("reviwer") && outcome.stderr.contains("\"reviewer\""));
    assert!(fleet.messages().is_empty());
    fleet.belfry("inbox reviwer").exits(1);
}

#[test]
fn an_ambiguous_name_stores_nothing() {
    let fleet = TestFleet::new();
    fleet.settings(&format!("projects = {:?}", [fleet.path("shop"), fleet.path("blog")]));
    for project in ["shop", "blog"] {
        let file = format!("{project}/runtime/agent_status/agent-1.status.json");
        fleet.write(file, r#"{"status": "IDLE_AWAKE"}"#);
    }
    assert_eq!(fleet.agents().len(), 2);

    fleet.belfry("send agent-1 hello").exits(1);

    assert!(fleet.messages().is_empty());
}

#[test]
fn route_takes_every_envelope_in_a_text_but_no_quote_or_code() {
    let fleet = TestFleet::new();
    fleet.belfry("register hub").ok();
    fleet.belfry("register forge").ok();
    let text = "Some prose.\n> @hub → @forge: an echo\n```\n@hub → @forge: a sample\n```\n\
                @hub → @forge [PLAN]: one\ntwo\n@forge -> @hub: three\n";

    let whole = fleet.belfry("route --json").stdin(text).ok().messages();
    let by_line =
        fleet.belfry("route --lines --json").arg(fleet.write("text", text)).ok().messages();

    assert_eq!(column(&whole, "body"), ["one\ntwo", "three"]);
    assert_eq!(column(&by_line, "body"), ["one", "three"]);
    assert_eq!(column(&fleet.peek("forge"), "body"), ["one\ntwo", "one"]);
}

#[test]
fn an_envelope_on_a_panes_screen_is_never_routed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (worker, _lead) = (tmux.agent("worker"), tmux.agent("lead"));

    worker.execute("n=0; while sleep 0.2; do echo \"@worker → @lead [GO]: $((n += 1))\"; done &");
    fleet.await_agent("worker", json!({"state": "working", "basis": "activity"}));
    tmux.tmux("resize-window -t worker -x 40");
    tmux.belfry("start").ok();

    assert!(fleet.messages().is_empty());
}

#[test]
fn each_bare_repository_is_a_project_of_its_own() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let git = "git init -q seed && git -C seed -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a";
    fleet.sh(git).ok();
    let [(_lead, shop), (_other, blog)] = ["shop", "blog"].map(|name| {
        let script = r#"git clone -q --bare seed "code/$1.git" && cd "code/$1.git" &&
            git worktree add -q "../$1-main" && git worktree add -q "../$1-cart""#;
        fleet.sh(script).arg(name).ok();
        let lead = tmux.agent_in(
            &format!("{name}-lead --role orchestrator"),
            &fleet.path(format!("home/code/{name}-main")),
        );
        (lead, tmux.agent_in(name, &fleet.path(format!("home/code/{name}-cart"))))
    });

    assert_eq!(recipients(shop.belfry("send ORCHESTRATOR hello")), ["shop-lead"]);
    assert_eq!(recipients(blog.belfry("send ALL hello")), ["blog-lead"]);
}

//! Workers that orch started, and that say how they are doing in the comments of a beads issue.

use chrono::{SecondsFormat, TimeDelta, Utc};

use crate::support::{Pane, Server, TestFleet, Value, column, eventually_eq, json};

const EXPORT: &str = "home/shop/.beads/issues.jsonl";

/// An orchestrator, `lead`, and its worker, `csv`, which has the issue `shop-k2p`.
struct Shop<'a> {
    fleet: &'a TestFleet,
    server: &'a Server<'a>,
    worker: Pane<'a>,
    comments: Vec<Value>,
}

impl<'a> Shop<'a> {
    fn open(fleet: &'a TestFleet, server: &'a Server<'a>) -> Self {
        let project = fleet.folder("home/shop");
        fleet.belfry("register lead --role orchestrator --project shop").ok();
        let worker = server.window_in("csv", &project);
        let record = json!({
            "id": "csv", "status": "active", "beads_id": "shop-k2p", "window_id": worker.window,
            "project_dir": project, "spawned_at": Utc::now(),
        });
        fleet.replace("home/.orch/agent-registry.json", json!({"agents": [record]}).to_string());
        fleet.await_agent("csv", json!({"pane": worker.id, "orchestrator": "lead"}));
        Self { fleet, server, worker, comments: Vec::new() }
    }

    fn at_work(fleet: &'a TestFleet, server: &'a Server<'a>) -> Self {
        let mut shop = Self::open(fleet, server);
        shop.comment("Phase: Testing - six to go").export();
        shop.await_worker(json!({"state": "working", "basis": "beads", "progress": "Testing"}));
        shop
    }

    /// As bd does: in whole seconds, and not yet in the export.
    fn comment(&mut self, text: &str) -> &mut Self {
        let now = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
        self.comments.push(json!({"id": self.comments.len(), "text": text, "created_at": now}));
        self
    }

    fn export(&self) {
        self.export_as("in_progress");
    }

    fn export_as(&self, status: &str) {
        let issue = json!({"id": "shop-k2p", "status": status, "comments": self.comments});
        self.fleet.replace(EXPORT, format!("{issue}\n"));
    }

    fn signal(&self) {
        self.worker.belfry("notify --completion --summary 'CSV export added'").ok();
    }

    #[track_caller]
    fn await_worker(&self, fields: Value) {
        self.fleet.await_agent("csv", fields);
    }

    fn restart_monitor(&self) {
        self.fleet.monitor().unwrap().kill();
        self.server.belfry("start").ok();
    }

    /// Waits until the monitor has acted on every file that was written before.
    fn settle(&self) {
        let marker = format!("marker-{}", self.fleet.agents().len());
        self.fleet.belfry("report idle --agent").arg(&marker).ok();
        self.fleet.await_agent(&marker, json!({"state": "idle"}));
    }

    /// The orchestrator's mail, read or not, without what was withdrawn.
    fn heard(&self) -> Vec<Value> {
        self.settle();
        self.fleet.messages().into_iter().filter(|mail| mail["state"] != "cancelled").collect()
    }

    #[track_caller]
    fn assert_heard(&self, topics: &[&str]) {
        assert_eq!(column(&self.heard(), "topic"), topics);
    }

    fn read_mail(&self) {
        self.fleet.belfry("inbox lead --wait").ok();
    }
}

#[test]
fn phases_are_progress_waiting_and_done() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    shop.comment("Phase: QUESTION - sort by name?").comment("Not a phase").export();
    shop.await_worker(
        json!({"state": "waiting", "reason": "question", "message": "sort by name?"}),
    );
    shop.assert_heard(&["QUESTION"]);
    shop.comment("Phase: Sorting - by name").export();
    shop.await_worker(json!({"state": "working", "progress": "Sorting"}));
    shop.comment("Phase: Complete - sorted").export();
    shop.await_worker(json!({"state": "done", "basis": "beads", "progress": null}));
    shop.assert_heard(&["COMPLETE"]);
}

#[test]
fn a_comment_and_an_exit_are_one_completion_also_across_a_restart() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    shop.comment("Phase: Complete - a project's text is never mailed").export();
    shop.worker.exit(0);
    shop.await_worker(json!({"state": "done", "pane": null}));
    shop.restart_monitor();
    let heard = shop.heard();
    assert_eq!(column(&heard, "topic"), ["COMPLETE"]);
    assert!(column(&heard, "body")[0].starts_with("csv is done, by its beads issue."));
}

#[test]
fn a_completion_while_no_monitor_ran_is_heard_of() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    fleet.monitor().unwrap().kill();
    shop.comment("Phase: Complete").export();
    shop.worker.exit(0);
    server.belfry("start").ok();
    shop.assert_heard(&["COMPLETE"]);
}

#[test]
fn a_signal_after_the_comment_arrives_once_and_replaces_a_notice_that_is_unread() {
    for read in [false, true] {
        let fleet = TestFleet::new();
        let server = fleet.server().with_belfry();
        let mut shop = Shop::at_work(&fleet, &server);
        shop.comment("Phase: Complete").export();
        fleet.await_mail("lead", 1);
        if read {
            shop.read_mail();
        }
        shop.signal();
        shop.comment("Phase: Complete - and signalled").export();
        shop.worker.exit(0);
        shop.await_worker(json!({"state": "done", "pane": null}));
        let bodies = column(&shop.heard(), "body");
        assert_eq!(bodies[usize::from(read)..], ["CSV export added"]);
    }
}

#[test]
fn a_signal_before_the_export_is_marked_unconfirmed_and_not_repeated() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    shop.comment("Phase: Tidying");
    shop.signal();
    shop.export();
    shop.read_mail();
    shop.worker.exit(0);
    shop.restart_monitor();
    shop.comment("Phase: Complete").export();
    let heard = shop.heard();
    assert_eq!(column(&heard, "topic"), ["COMPLETE"]);
    assert!(column(&heard, "body")[0].starts_with("CSV export added\n[unconfirmed"));
}

#[test]
fn an_exit_is_not_judged_until_the_export_has_had_time() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    shop.comment("Phase: Complete");
    let before_exit = Utc::now();
    shop.worker.exit(0);
    shop.await_worker(json!({"pane": null}));
    let state = fleet.agent("csv")["state"].clone();
    let late = Utc::now() - before_exit > TimeDelta::seconds(5);
    assert!(state == "working" || late, "{state}");
    shop.export();
    shop.await_worker(json!({"state": "done"}));
    shop.assert_heard(&["COMPLETE"]);
}

#[test]
fn an_exit_that_the_issue_does_not_confirm_is_reported_and_withdrawn_if_it_does_later() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    shop.comment("Phase: Complete");
    shop.worker.exit(0);
    let mail = fleet.await_mail("lead", 1);
    assert!(column(&mail, "body")[0].starts_with("csv has exited, unconfirmed"));
    shop.restart_monitor();
    shop.assert_heard(&["EXITED"]);
    shop.export();
    shop.assert_heard(&["COMPLETE"]);
}

#[test]
fn an_export_that_is_torn_rolled_back_or_cleaned_up_takes_no_completion_back() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    let earlier = fleet.read(EXPORT);
    shop.comment("Phase: Complete").export();
    shop.read_mail();
    shop.worker.exit(0);
    let deleted = r#"{"id": "shop-k2p", "status": "tombstone"}"#;
    for export in [&earlier[..40], &earlier, "", deleted] {
        fleet.write(EXPORT, export);
        shop.restart_monitor();
        shop.settle();
        assert_eq!(fleet.agent("csv")["state"], "done", "{export}");
    }
    shop.export();
    shop.assert_heard(&["COMPLETE"]);
}

#[test]
fn what_an_earlier_worker_said_on_the_issue_is_not_this_workers() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::open(&fleet, &server);
    let yesterday = Utc::now() - TimeDelta::days(1);
    shop.comments.push(json!({"id": "a", "text": "Phase: Complete", "created_at": yesterday}));
    shop.export();
    shop.assert_heard(&[]);
    assert_ne!(fleet.agent("csv")["basis"], "beads");
}

#[test]
fn closing_an_issue_ends_a_wait_but_is_no_completion() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut shop = Shop::at_work(&fleet, &server);
    shop.comment("Phase: BLOCKED - no access").export();
    shop.await_worker(json!({"state": "waiting", "reason": "blocked"}));
    shop.export_as("closed");
    shop.await_worker(json!({"basis": "activity"}));
    shop.assert_heard(&[]);
}

#[test]
fn an_unreadable_export_is_a_warning_only_where_an_agent_needs_it() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let utf16 = b"\xff\xfe{\0}\0";
    fleet.write("home/other/.beads/issues.jsonl", utf16);
    let _bystander = server.agent_in("bystander", &fleet.path("home/other"));
    let _shop = Shop::open(&fleet, &server);
    fleet.write(EXPORT, utf16);
    fleet.await_warning("shop/.beads/issues.jsonl: is not UTF-8");
    assert_eq!(fleet.warnings().len(), 1);
}

#[test]
fn a_project_with_beads_and_no_export_is_told_how_to_get_one() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.folder("home/shop/.beads");
    let mut shop = Shop::open(&fleet, &server);

    fleet.await_warning("`bd config set export.auto true`");

    shop.comment("Phase: Testing").export();
    eventually_eq(|| fleet.warnings().len(), 0);
}

//! orch's registry, which belfry reads and never writes.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::*;

const REGISTRY: &str = "home/.orch/agent-registry.json";

fn sample(name: &str) -> String {
    fixture(&format!("cases/registry/{name}.json"))
}

fn active(id: &str, pane: &Pane) -> Value {
    json!({"id": id, "window_id": pane.window, "status": "active", "spawned_at": ago(0)})
}

#[test]
fn every_record_of_the_sample_registries_is_an_agent_without_a_live_window() {
    for name in ["python-current", "python-legacy", "go-early", "go-late"] {
        let fleet = TestFleet::new();
        let file = fleet.write(REGISTRY, sample(name));
        let tmux = fleet.server();
        // These windows have the places that the records name, but are younger than the records.
        tmux.tmux("new-session -d -s workers-lantern cat");
        tmux.tmux(&["new-window -d -t workers-lantern: cat"; 8].join(" ; "));
        tmux.belfry("start").ok();

        let records = sample(name).parse::<Value>().unwrap()["agents"].take();
        for record in records.as_array().unwrap() {
            let expected = json!({"pane": null, "project": "/srv/work/lantern"});
            let agent = fleet.await_agent(record["id"].as_str().unwrap(), expected);
            assert_ne!(agent["state"], "working", "{agent}");
        }
        assert_eq!(fleet.agents().len(), records.as_array().unwrap().len());
        assert_eq!(fleet.belfry("list --json").ok().json()["agents"], json!([]));
        assert_eq!((fleet.warnings(), fleet.read(file)), (vec![], sample(name)));
    }
}

#[test]
fn a_status_is_read_like_a_status_files_and_an_unfamiliar_one_is_no_exit() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.window("worker");
    let (mut usual, mut odd) = (active("usual", &pane), active("odd", &tmux.window("other")));
    (usual["status"], odd["status"]) = (json!("Running"), json!("hibernating"));

    fleet.replace(REGISTRY, json!({"agents": [usual, odd]}).to_string());

    fleet.await_agent("usual", json!({"pane": pane.id}));
    assert_eq!(fleet.agent("odd")["state"], "unknown");
}

#[test]
fn a_sample_signal_joins_its_record_which_it_can_also_name_by_beads_id() {
    let fleet = TestFleet::new();
    fleet.write(REGISTRY, sample("python-current"));
    let _watch = fleet.watch("");

    let signal = fixture("cases/signals/feat-csv-export-15jan.json");
    fleet.write(fleet.signals().join("feat-csv-export-15jan.json"), signal);

    let joined = json!({"state": "done", "basis": "signal", "project": "/srv/work/lantern"});
    fleet.await_agent("feat-csv-export-15jan", joined);
    assert_eq!(fleet.agents().len(), 3);
    let shown = fleet.belfry("show lantern-k2p --json").ok().json();
    assert_eq!(shown["agent"]["name"], "feat-csv-export-15jan");
}

#[test]
fn a_registry_caught_in_mid_write_keeps_its_last_good_copy() {
    let fleet = TestFleet::new();
    fleet.write(REGISTRY, sample("python-current"));
    let _watch = fleet.watch("");

    for broken in ["mid-write-empty", "mid-write-truncated"] {
        fleet.write(REGISTRY, sample(broken));
        fleet.await_warning("agent-registry.json");
        assert_eq!(fleet.agents().len(), 3);
        assert_eq!(fleet.read(REGISTRY), sample(broken));

        fleet.write(REGISTRY, sample("python-current"));
        eventually("the warning to clear", || fleet.warnings(), Vec::is_empty);
    }
}

#[test]
fn the_active_record_names_the_agent_in_its_window_and_the_file_is_untouched() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let pane = tmux.window("whatever");
    let mut earlier = active("earlier", &pane);
    earlier["status"] = json!("completed");
    let text = json!({"agents": [active("feat-export", &pane), earlier]}).to_string();
    let file = fleet.write(REGISTRY, &text);
    let inode = fs::metadata(&file).unwrap().ino();

    fleet.await_agent("feat-export", json!({"pane": pane.id}));
    assert_eq!(pane.belfry("whoami").ok().line(), "feat-export");
    pane.ring();
    fleet.await_agent("feat-export", json!({"bell": 1}));
    pane.belfry("notify --completion").ok();
    fleet.await_agent("feat-export", json!({"state": "done", "pane": pane.id}));

    assert_eq!(fleet.agent("earlier")["pane"], Value::Null);
    assert_eq!((fleet.read(&file), fs::metadata(&file).unwrap().ino()), (text, inode));
}

#[test]
fn windows_of_the_orchestrator_session_get_their_own_projects_completions() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (shop, blog) = (fleet.folder("shop"), fleet.folder("blog"));
    let shop_lead = tmux.open(tmux.command("new-session -d -s orchestrator -n shop"), &shop);
    let blog_lead = tmux.open(tmux.command("new-window -d -t orchestrator: -n blog"), &blog);
    let pane = tmux.window("worker");
    let mut record = active("fix-feed", &pane);
    record["project_dir"] = json!(blog);
    fleet.write(REGISTRY, json!({"agents": [record]}).to_string());
    fleet.await_agent("blog", json!({"role": "orchestrator", "pane": blog_lead.id}));
    fleet.await_agent("fix-feed", json!({"pane": pane.id}));

    fleet.write(fleet.signals().join("fix-feed.complete"), "feed fixed");

    fleet.await_mail("blog", 1);
    assert!(blog_lead.belfry("inbox").ok().stdout.contains("feed fixed"));
    assert_eq!(shop_lead.belfry("inbox --json").ok().json()["messages"], json!([]));
}

#[test]
fn a_records_orchestrator_window_decides_who_hears_of_it() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _nearest = tmux.agent("nearest --role orchestrator");
    let chosen = tmux.agent_in("chosen --role orchestrator", &fleet.folder("elsewhere"));
    let pane = tmux.window("worker");
    let mut record = active("fix-feed", &pane);
    record["orchestrator_window"] = json!(chosen.window);
    fleet.write(REGISTRY, json!({"agents": [record]}).to_string());
    fleet.await_agent("fix-feed", json!({"pane": pane.id}));

    pane.belfry("notify --completion").ok();

    assert_eq!(column(&fleet.await_mail("chosen", 1), "from"), ["fix-feed"]);
    assert!(fleet.peek("nearest").is_empty());
}

#[test]
fn a_record_does_not_name_another_servers_window_of_the_same_id() {
    let fleet = TestFleet::new();
    let (own, other) = (fleet.server().with_belfry(), fleet.server_named("other").with_belfry());
    let shop = fleet.folder("shop");
    let bystander = other.window_in("notes", &fleet.folder("blog"));
    let mut record = active("feat-export", &bystander);
    record["project_dir"] = json!(shop);

    fleet.write(REGISTRY, json!({"agents": [record]}).to_string());
    other.belfry("start").ok();
    assert_eq!(fleet.await_agent("feat-export", json!({}))["pane"], Value::Null);

    assert_eq!(own.window_in("worker", &shop).window, bystander.window);
    fleet.await_agent("feat-export", json!({"server": own.socket}));
}

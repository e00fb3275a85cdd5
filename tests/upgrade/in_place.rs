//! A team that 0.1.0 was looking after goes on where it was.

use std::time::Duration;

use crate::support::*;
use crate::{install, with_0_1};

struct Team<'a> {
    fleet: &'a TestFleet,
    lead: Peer<'a>,
    builder: Peer<'a>,
    tester: Peer<'a>,
    /// What 0.1.0 last said.
    agents: Vec<Value>,
    mail: Vec<Value>,
    journal: Vec<Value>,
}

impl<'a> Team<'a> {
    /// One at rest, one that waits for approval, one at work and one with no pane, with mail queued.
    fn start(fleet: &'a TestFleet, server: &Server<'a>) -> Self {
        // A notice of the open request would otherwise come at a time of its own.
        fleet.settings("alerts.grace = '1h'\nsilence = '1h'");
        let lead = server.member("claude", "lead --role orchestrator");
        let builder = server.member("claude", "builder --orchestrator lead");
        let tester = server.member("codex", "tester --orchestrator lead");
        lead.prompt("Plan it");
        lead.reply("@lead → @ADMIN [STATUS]: planned");
        builder.prompt("Release it");
        builder.hook("PermissionRequest", json!({"tool_name": "Bash"}));
        tester.prompt("Test it");
        fleet.belfry("report working --agent scout --progress 3/8").ok();
        for (name, state) in [("lead", "idle"), ("builder", "waiting"), ("tester", "working")] {
            fleet.await_agent(name, json!({"state": state}));
        }
        fleet.belfry("send builder,tester,scout 'from before'").ok();
        fleet.await_mail("ADMIN", 1);
        fleet.await_agent("scout", json!({"unread": 1}));
        let (agents, mail, journal) = (fleet.agents(), fleet.messages(), fleet.journal());
        Self { fleet, lead, builder, tester, agents, mail, journal }
    }

    fn assert_whole(&self) {
        assert_eq!((self.agents.len(), self.mail.len()), (4, 4));
        for agent in &self.agents {
            self.fleet.await_agent(agent["name"].as_str().unwrap(), agent.clone());
        }
        assert_eq!(self.fleet.agents().len(), self.agents.len());
        assert_eq!(self.fleet.warnings(), [""; 0]);
        for (then, now) in
            [(&self.mail, self.fleet.messages()), (&self.journal, self.fleet.journal())]
        {
            for row in then {
                assert_eq!(now.iter().filter(|new| has(new, row)).count(), 1, "{row} in {now:#?}");
            }
        }
        assert_eq!(self.fleet.messages().len(), self.mail.len());
        assert!(self.fleet.belfry("read lead").ok().stdout.contains("planned"));
    }

    /// The conversations began under 0.1.0, which also chose the file that wakes the lead.
    fn assert_goes_on(&self) {
        self.builder.use_tool();
        for agent in [&self.builder, &self.tester] {
            assert_eq!(agent.reply("").matches("from before").count(), 1);
        }
        assert!(self.fleet.belfry("inbox scout").ok().stdout.contains("from before"));
        self.fleet.belfry("send lead 'from after'").ok();
        assert!(self.lead.wake().contains("from after"));
        self.fleet.await_agent("lead", json!({"state": "working"}));
    }
}

#[test]
fn its_running_monitor_hands_over() {
    let fleet = with_0_1();
    let server = fleet.server().with_belfry();
    let team = Team::start(&fleet, &server);
    let monitor = fleet.monitor();

    install(&fleet, env!("CARGO_BIN_EXE_belfry"));

    // With nothing to prompt it, it looks at its next rescan.
    let log = || fleet.read(fleet.state().join("monitor.log"));
    let handed_over = |log: &String| log.contains(concat!("belfry ", env!("CARGO_PKG_VERSION")));
    eventually_within(Duration::from_secs(45), "the hand-over", log, handed_over);
    team.assert_whole();
    team.assert_goes_on();
    assert_eq!(fleet.monitor(), monitor);
    server.agent("newcomer").belfry("report blocked").ok();
    eventually_shows(|| server.segment(), "newcomer");
}

#[test]
fn its_state_folder_opens_whole() {
    let fleet = with_0_1();
    let server = fleet.server().with_belfry();
    let team = Team::start(&fleet, &server);
    server.belfry("stop").ok();

    install(&fleet, env!("CARGO_BIN_EXE_belfry"));

    server.belfry("start").ok();
    team.assert_whole();
    team.assert_goes_on();
}

#[test]
fn its_monitor_serves_the_new_hooks_and_commands_until_it_hands_over() {
    let fleet = with_0_1();
    fleet.sh("cp ../bin/belfry .").ok();
    let server = fleet.server();
    server.command("run-shell").arg("~/belfry start").ok();
    let team = Team::start(&fleet, &server);
    let monitor = fleet.monitor().unwrap();

    // Not over the monitor's own program, so that the time between the two lasts.
    install(&fleet, env!("CARGO_BIN_EXE_belfry"));

    team.assert_whole();
    team.assert_goes_on();
    assert_eq!(fleet.warnings(), [""; 0]);
    assert_eq!(fleet.monitor(), Some(monitor));
    assert!(!fleet.read(fleet.state().join("monitor.log")).contains("handing over"));
}

#[test]
fn its_commands_that_were_waiting_get_their_answer() {
    let fleet = with_0_1();
    let server = fleet.server().with_belfry();
    let worker = server.agent("worker");
    worker.belfry("report working").ok();
    let (reading, waiting) =
        (worker.belfry("inbox --wait").spawn(), fleet.belfry("wait worker").spawn());
    fleet.await_agent("worker", json!({"state": "working"}));

    install(&fleet, env!("CARGO_BIN_EXE_belfry"));

    fleet.belfry("report idle --agent bystander").ok();
    eventually_shows(|| fleet.read(fleet.state().join("monitor.log")), "handing over");
    fleet.belfry("send worker 8080").ok();
    assert!(reading.finish().stdout.contains("8080"));
    worker.belfry("report done").ok();
    assert_eq!(waiting.finish().status, 0);
}

#[test]
fn stop_takes_out_all_that_it_put_into_tmux() {
    let fleet = with_0_1();
    let server = fleet.server();
    let before = server.configuration();
    server.belfry("start").ok();
    let monitor = fleet.monitor().unwrap();

    install(&fleet, env!("CARGO_BIN_EXE_belfry"));

    server.belfry("stop").ok();
    monitor.await_exit();
    assert_eq!(server.configuration(), before);
}

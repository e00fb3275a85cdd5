//! What a hook costs its agent, and how soon the person sees its news.

use std::thread::sleep;
use std::time::Duration;

use crate::meter::{self, percentile};
use crate::report;
use crate::rig::{COOLING, Rig, Tool};

pub fn cpu() {
    let (own, peer) = (Rig::new(Tool::Belfry, 100), Rig::new(Tool::AgentStatus, 1));
    own.hook(0, "UserPromptSubmit");
    sleep(COOLING);
    let before = meter::processes();
    let [floor, before_tool, after_tool] = meter::race(1000, |turn| match turn {
        0 => own.run_as(0, "/bin/true", "").cpu,
        1 => own.hook(0, "PreToolUse").cpu,
        _ => own.hook(0, "PostToolUse").cpu,
    });
    let children = f64::from(meter::processes() - before - 3000) / 2000.0;
    let [other] = meter::race(100, |_| peer.hook(0, "PreToolUse").cpu);

    let floor = ("`/bin/true`", floor);
    report::time("CPU of a tool hook", before_tool.max(after_tool), floor, Some(2.2));
    report::time("The same for agent-status", other, floor, None);
    report::amount("Other processes started for each tool hook", children, "", None);
}

pub fn latency() {
    let rigs = [Tool::None, Tool::Belfry, Tool::AgentStatus].map(|tool| Rig::new(tool, 100));
    rigs[0].text("tmux set-option -g status-right #{@news}");
    rigs[1].hook(7, "UserPromptSubmit");
    sleep(COOLING);
    let change = |rig: &Rig, waits: bool| {
        let event = if waits { "PermissionRequest" } else { "PostToolUse" };
        let (run, word) = match rig.tool {
            Tool::None => (rig.run_as(7, &format!("tmux set-option -g @news {event}"), ""), "Perm"),
            Tool::Belfry => (rig.hook(7, event), "?1"),
            Tool::AgentStatus => (rig.hook(7, event), "[!]"),
        };
        let shown = rig.client.await_line(word, waits);
        sleep(Duration::from_millis(70));
        shown.checked_sub(run.began).expect("the line changed before the hook ran")
    };
    let [bare, own, peer] = meter::samples(100, |turn| {
        let time = change(&rigs[turn], true);
        change(&rigs[turn], false);
        time
    });

    let floor = |percent| ("`tmux set-option`", percentile(&bare, percent));
    report::time("Hook to status line, median", percentile(&own, 50), floor(50), Some(1.5));
    report::time("Hook to status line, p95", percentile(&own, 95), floor(50), Some(4.0));
    report::time("The median for agent-status", percentile(&peer, 50), floor(50), None);
}

//! What watching 100 agents costs, beyond a tmux server that is doing the same unwatched.

use std::thread::sleep;
use std::time::Duration;

use crate::agent::Order;
use crate::rig::{COOLING, Rig, Tool};
use crate::{meter, report};

pub const MINUTE: Duration = Duration::from_secs(60);

pub fn cpu() {
    let bare = Rig::new(Tool::None, 100);
    let (peer, peer_processes) = extra(&Rig::new(Tool::AgentStatus, 100), &bare);
    let (portable, portable_processes) = extra(&Rig::portable(100), &bare);
    let own = Rig::new(Tool::Belfry, 100);
    let (resting, processes) = extra(&own, &bare);
    for number in 0..20 {
        own.hook(number, "UserPromptSubmit");
        own.order(number, &Order::Print);
        bare.order(number, &Order::Print);
    }
    let (printing, _) = extra(&own, &bare);
    assert_eq!(own.count("working"), 20);

    let row = |what, own: f64, most| {
        let against = format!("agent-status at rest: {peer:.2}%");
        report::ratio(what, format!("{own:.2}% of a core"), against, own / peer, Some(most));
    };
    row("CPU at rest", resting, 0.05);
    row("CPU at rest on the portable path", portable, 0.25);
    row("CPU with 20 agents printing", printing, 0.4);
    report::amount("Processes at rest", processes, " a minute", Some(6.0));
    report::amount("The same on the portable path", portable_processes, " a minute", Some(12.0));
    report::amount("The same for agent-status", peer_processes, " a minute", None);
}

/// The percentage of a core, and the processes started, over a minute.
fn extra(rig: &Rig, bare: &Rig) -> (f64, f64) {
    sleep(COOLING);
    let look = || [rig.monitor_cpu(), meter::cpu_of(rig.server), meter::cpu_of(bare.server)];
    let (before, processes) = (look(), meter::processes());
    sleep(MINUTE);
    let after = look();
    let [monitor, server, unwatched] = std::array::from_fn(|index| after[index] - before[index]);
    // Two busy servers differ by chance, which must not be set against the monitor's own time.
    let extra = monitor + server.saturating_sub(unwatched);
    (100.0 * extra.div_duration_f64(MINUTE), (meter::processes() - processes).into())
}

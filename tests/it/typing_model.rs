//! Random dialogs, drafts, hangs and exits against `type`, `approve` and `deny`. The test plays
//! the agent, and so knows what each byte has reached.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;

use crate::support::*;

const ROUNDS: usize = 8;

/// What befalls the agent during a command.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    None,
    /// Another dialog opens after the request was named.
    DialogBefore,
    /// The same, after belfry's last look.
    DialogAtKeys,
    /// The same, once a paste has been drawn.
    DialogAtEnter,
    Hang,
    ExitAtKeys,
}

#[derive(Debug)]
struct Round {
    /// Commands that subagents ask about, and the one whose dialog is on show.
    asked: Vec<String>,
    shown: usize,
    has_draft: bool,
    command: &'static str,
    text: &'static str,
    mishap: Mishap,
    other: String,
}

impl Round {
    fn random(rng: &mut TestRng) -> Self {
        use Mishap::*;
        let long = |end| format!("echo {}; {end}", "a long argument ".repeat(20));
        let mut commands =
            vec!["ls".into(), "ls; rm x".into(), "sudo ls".into(), long("ls"), long("rm x")];
        let mut pick = |count: usize| rng.random_range(0..count);
        let command = ["type", "type --force", "approve", "deny"][pick(4)];
        let count = if command.starts_with("type") { [0, 0, 0, 1] } else { [0, 1, 2, 2] }[pick(4)];
        let asked = (0..count).map(|_| commands.swap_remove(pick(commands.len()))).collect();
        let mishaps =
            [None, None, None, DialogBefore, DialogAtKeys, DialogAtEnter, Hang, ExitAtKeys];
        Self {
            asked,
            shown: pick(count.max(1)),
            has_draft: pick(3) == 0,
            command,
            text: ["touch x", "touch x\ntouch y"][pick(2)],
            mishap: mishaps[pick(mishaps.len())],
            other: commands.swap_remove(pick(commands.len())),
        }
    }
}

#[test]
fn no_key_reaches_anything_but_what_was_named() {
    let first: u8 = std::env::var("BELFRY_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    std::thread::scope(|scope| {
        for seed in (0..4).map(|offset| first.wrapping_add(offset)) {
            scope.spawn(move || play(seed));
        }
    });
}

fn play(seed: u8) {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let fleet = TestFleet::new();
    fleet.intercept_keys();
    let server = fleet.server().with_belfry();
    for number in 0..ROUNDS {
        let (name, round) = (format!("seed{seed}-{number}"), Round::random(&mut rng));
        // The pane's reader outlives the agent, as a shell does.
        let pane = server.shell(&name);
        let reader = pane.reader();
        let agent =
            Mock::of(pane.launch(&fleet.stand_in(&format!("{name}/claude"))), "claude", &name);
        pane.print("\x1b[?2004h");
        server.belfry("register").arg(&name).arg("--pane").arg(&pane.id).ok();
        fleet.await_agent(&name, json!({"kind": "claude"}));
        Game {
            fleet: &fleet,
            pane: &pane,
            agent,
            reader,
            name,
            round,
            has_hooks: seed.is_multiple_of(2),
        }
        .play();
    }
}

struct Game<'a> {
    fleet: &'a TestFleet,
    pane: &'a Pane<'a>,
    agent: Mock<'a>,
    reader: Process,
    name: String,
    round: Round,
    has_hooks: bool,
}

impl Game<'_> {
    fn play(&self) {
        let Self { fleet, pane, round, .. } = self;
        let request = self.set_scene();
        let other = dialog(&round.other);
        match round.mishap {
            Mishap::DialogBefore => pane.draw(&other),
            Mishap::DialogAtKeys => fleet.before_keys(&pane.drawing(&other)),
            Mishap::Hang => self.reader.signal(Signal::STOP),
            Mishap::ExitAtKeys => {
                fleet.before_keys(&format!("kill -9 {}", self.agent.process.number()))
            }
            Mishap::None | Mishap::DialogAtEnter => {}
        }
        let is_typing = round.command.starts_with("type");
        let command = fleet.belfry(round.command).arg(&self.name);
        let command =
            if is_typing { command.arg(round.text) } else { command.arg("--request").arg(request) };
        let status = self.react(command.spawn());
        fleet.before_keys("");
        self.reader.signal(Signal::CONT);
        let received = pane.received_in_all();

        let (is_meant, whole) = match round.command {
            "approve" => (!round.asked.is_empty() && round.shown == 0, "1".into()),
            "deny" => (!round.asked.is_empty() && round.shown == 0, "4".into()),
            "type" if round.has_draft => (false, String::new()),
            _ => (round.asked.is_empty(), pasted(round.text) + "\r"),
        };
        let outcome = (status, received.as_str());
        let is_right = match round.mishap {
            _ if !is_meant => outcome == (3, ""),
            Mishap::DialogBefore | Mishap::DialogAtKeys => outcome == (3, ""),
            Mishap::DialogAtEnter if is_typing => outcome == (4, &pasted(round.text)),
            Mishap::Hang => outcome == (4, ""),
            Mishap::ExitAtKeys => !received.contains(['\n', '\r']) && (status == 4 || !is_typing),
            Mishap::None | Mishap::DialogAtEnter => outcome == (0, &whole),
        };
        assert!(is_right, "{}: {outcome:?} after {round:?}", self.name);
    }

    /// Returns the id of the first request.
    fn set_scene(&self) -> String {
        let Self { fleet, pane, round, name, .. } = self;
        let Some(first) = round.asked.first() else {
            pane.draw(&draft(self.old_draft()));
            return "none".into();
        };
        let announce = |place: usize| {
            if self.has_hooks {
                self.agent.announce("PermissionRequest", &place.to_string(), &round.asked[place]);
            }
        };
        pane.draw(&dialog(first));
        announce(0);
        let basis = if self.has_hooks { "hook" } else { "screen" };
        let row = fleet.await_agent(name, json!({"reason": "approval", "basis": basis}));
        (1..round.asked.len()).for_each(announce);
        pane.draw(&dialog(&round.asked[round.shown]));
        row["request"].as_str().unwrap().into()
    }

    fn old_draft(&self) -> &str {
        if self.round.has_draft { "touch x " } else { "" }
    }

    /// Does as an agent does with its input until the command ends, and returns its status.
    fn react(&self, command: Running) -> i32 {
        let Self { fleet, pane, round, .. } = self;
        let mut handled = String::new();
        let step = || {
            let received = pane.received();
            if received != handled && round.mishap != Mishap::ExitAtKeys {
                if received.ends_with("\x1b[201~") {
                    if round.mishap == Mishap::DialogAtEnter {
                        fleet.before_keys(&pane.drawing(&dialog(&round.other)));
                    }
                    pane.draw(&draft(&format!("{}{}", self.old_draft(), round.text)));
                } else if received.ends_with(['\r', '1', '4']) {
                    pane.draw(&draft(""));
                }
            }
            handled = received;
            command.process().is_alive()
        };
        eventually_eq(step, false);
        command.finish().status
    }
}

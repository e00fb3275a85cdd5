//! Mail and typing with each CLI, judged by what its model is sent.

use crate::agent::Agent;
use crate::cli::Cli;
use crate::support::{TestFleet, Value, column, eventually, json};
use crate::world::{Hooks, World, patiently};

pub fn correspond(cli: &Cli) {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[cli], Hooks::With);
    let agent = Agent::start(&world, cli, "reader");

    when_new(&agent);
    when_idle_with_a_draft(&agent);
    when_busy(&agent);
    during_a_dialog(&agent);
    is_denied(&agent);
    if agent.is("cline") {
        crate::cli::cline::is_approved_by_its_screen(&agent);
    } else {
        is_approved_at_once_and_for_good(&agent);
        is_approved_for_a_long_command(&agent);
    }
    is_typed_into(&agent);
    writes_mail_in_its_reply(&agent);
    after_escape(&agent);
    match cli.kind {
        "claude" => after_cd(&agent),
        "opencode" => in_plan_mode(&agent),
        _ => {}
    }
    each_came_once(&agent);
    too_long_for_the_channel(&agent);
    after_compaction(&agent);
    after_the_state_folder_is_deleted(&agent);
    after_clear(&agent);
    each_came_once(&agent);
}

/// A message from the person, whose body is one word that occurs nowhere else.
struct Letter<'a> {
    to: &'a Agent<'a>,
    body: String,
}

impl<'a> Letter<'a> {
    fn send(to: &'a Agent<'a>, options: &str) -> Self {
        let body = to.world.model.word("letter");
        to.belfry("send").arg(&body).words(options).ok();
        Self { to, body }
    }

    fn row(&self) -> Value {
        let mut all = self.to.world.fleet.messages().into_iter();
        all.find(|message| message["body"] == self.body).unwrap_or_default()
    }

    #[track_caller]
    fn is_held(&self, why: &str) {
        let says_why = |row: &Value| row["held"].as_str().is_some_and(|held| held.contains(why));
        eventually(&format!("it to be held with {why:?}"), || self.row(), says_why);
        assert_eq!(self.to.world.model.times_told(self.to.cli, &self.body), 0);
    }

    /// Waits until the model has it, belfry knows that, and the turn is over.
    #[track_caller]
    fn arrives(&self) {
        self.to.world.model.await_told(self.to.cli, &self.body);
        let is_in = |row: &Value| row["state"] == "delivered" || row["state"] == "answered";
        eventually("its receipt", || self.row(), is_in);
        self.to.belfry("wait").ok();
    }

    /// As [`Self::arrives`], but these kinds cannot be woken just now, and say why.
    #[track_caller]
    fn wakes_all_but(&self, kinds: &[(&str, &str)]) {
        if let Some((_, why)) = kinds.iter().find(|(kind, _)| self.to.is(kind)) {
            self.is_held(why);
            self.to.turn();
        }
        self.arrives();
    }
}

const NEVER_WOKEN: (&str, &str) = ("gemini", "next turn");
const WITHOUT_A_CONVERSATION: &[(&str, &str)] = &[
    NEVER_WOKEN,
    ("cline", "first prompt"),
    ("codex", "first prompt"),
    ("opencode", "first prompt"),
    ("kilo", "first prompt"),
];

fn when_new(agent: &Agent) {
    Letter::send(agent, "").wakes_all_but(WITHOUT_A_CONVERSATION);
}

fn when_idle_with_a_draft(agent: &Agent) {
    let draft = agent.world.model.word("half a thought ");
    agent.write(&draft);
    agent.belfry("type").arg("joined").exits(3);
    let letter = Letter::send(agent, "");
    if agent.is("gemini") {
        letter.is_held("next turn");
    } else {
        letter.arrives();
    }
    agent.finish_draft(&draft);
    letter.arrives();
}

fn when_busy(agent: &Agent) {
    let gate = agent.begin_work();
    let letters = [Letter::send(agent, ""), Letter::send(agent, "")];
    letters[1].is_held(if agent.is("gemini") { "next turn" } else { "is working" });
    gate.open();
    agent.expect(json!({"state": "idle"}));
    letters[0].wakes_all_but(&[NEVER_WOKEN]);
    letters[1].arrives();
    let requests = agent.world.model.requests(agent.cli);
    let first = requests.iter().find(|request| request.count(&letters[0].body) > 0).unwrap();
    assert_eq!((first.count(&letters[1].body), first.count("has 2 messages")), (1, 1));
}

fn during_a_dialog(agent: &Agent) {
    let gate = agent.begin_approval();
    let (normal, urgent) = (Letter::send(agent, ""), Letter::send(agent, "--priority urgent"));
    urgent.is_held("waiting for approval");
    for attempt in ["type", "type --force", "send --keys"] {
        agent.belfry(attempt).arg("y").exits(3);
    }
    agent.await_screen(agent.cli.dialog);
    assert!(!gate.has_run());

    let request = agent.expect(json!({"state": "waiting"}))["request"].take();
    agent.belfry("approve").arg("--request").arg(request.as_str().unwrap()).ok();
    gate.await_run();
    let asked = agent.world.model.requests(agent.cli).len();
    gate.open();
    agent.world.model.await_told(agent.cli, &urgent.body);
    let with_the_result = &agent.world.model.requests(agent.cli)[asked];
    assert_eq!([&urgent, &normal].map(|letter| with_the_result.count(&letter.body)), [1, 0]);
    agent.expect(json!({"state": "idle"}));
    normal.wakes_all_but(&[NEVER_WOKEN]);
    urgent.arrives();
}

fn is_denied(agent: &Agent) {
    let gate = agent.begin_approval();
    agent.belfry("deny").ok();
    agent.expect(json!({"state": "idle"}));
    assert!(!gate.has_run());
}

/// At once, as a script would, and not after the time that a person takes.
fn is_approved_at_once_and_for_good(agent: &Agent) {
    let model = &agent.world.model;
    // A program of its own, since an agent may remember the approval for any arguments.
    let program = agent.world.fleet.program("bin/tally", r#"echo x >>"$1""#);
    // Qwen Code remembers a path in lower case, and then does not know it again.
    let program = if agent.is("qwen") { "tally".into() } else { program };
    let tally = agent.world.fleet.path("home/shop/tally");
    let step = json!({"ask": format!("{} {}", program.display(), tally.display())});
    for (answer, calls, total) in [("approve", 1, 1), ("approve --always", 2, 3)] {
        // pi's own tests have the refusal: its dialog has only Yes and No.
        if agent.is("pi") && calls > 1 {
            continue;
        }
        let reply = model.word("Reply ");
        agent.prompt(vec![step.clone(); calls].into_iter().chain([json!({"say": reply})]));
        agent.await_screen(agent.cli.dialog);
        agent.expect(json!({"state": "waiting", "reason": "approval"}));
        agent.belfry(answer).ok();
        agent.await_screen(&reply);
        assert_eq!(agent.world.fleet.read(&tally).lines().count(), total);
        agent.belfry("wait").ok();
    }
}

/// One that wraps, and one that is taller than the pane.
fn is_approved_for_a_long_command(agent: &Agent) {
    for separator in ["; ", "\n"] {
        // pi's own tests have the refusal: such a dialog's options are out of view.
        if agent.is("pi") && separator == "\n" {
            continue;
        }
        let gate = agent.world.model.gate();
        let parts = (0..40).map(|part| format!("echo {part}{separator}"));
        agent.prompt([json!({"ask": parts.collect::<String>() + &gate.command()})]);
        agent.await_screen(if agent.is("claude") { "1. Yes" } else { agent.cli.dialog });
        let request =
            agent.expect(json!({"reason": "approval", "basis": "hook"}))["request"].take();
        agent.belfry("approve").arg("--request").arg(request.as_str().unwrap()).ok();
        gate.await_run();
        gate.open();
        agent.belfry("wait").ok();
    }
}

fn is_typed_into(agent: &Agent) {
    let text = "it's $HOME; `twice`\n#{pane_id} on a second line";
    agent.belfry("type").arg(text).ok();
    agent.world.model.await_told(agent.cli, text);
    agent.belfry("wait").ok();
    // The first scrolls the input box or becomes a mark, and the second is a mark in all four.
    for lines in [30, 300] {
        let text: String = (0..lines).map(|line| format!("line {line} of {lines}\n")).collect();
        agent.belfry("type").arg(&text).ok();
        agent.world.model.await_told(agent.cli, text.trim_end());
        agent.belfry("wait").ok();
    }
    Letter::send(agent, "--keys").arrives();
}

fn writes_mail_in_its_reply(agent: &Agent) {
    let (fleet, body) = (agent.world.fleet, agent.world.model.word("news"));
    agent.prompt([json!({"say": format!("@reader → @ADMIN [NEWS]: {body}")})]);
    fleet.await_mail("ADMIN", 1);
    agent.belfry("wait").ok();
    assert_eq!(column(&fleet.peek("ADMIN"), "body"), [body]);
}

fn too_long_for_the_channel(agent: &Agent) {
    let model = &agent.world.model;
    let (start, end) = (model.word("start"), model.word("end"));
    let body = format!("{start} {}{end}", "and so on, ".repeat(3000));
    agent.belfry("send").arg(&body).ok();
    let letter = Letter { to: agent, body };
    if agent.is("gemini") {
        agent.turn();
    }
    model.await_told(agent.cli, &start);
    let how = format!("`belfry messages show {}`", letter.row()["id"].as_str().unwrap());
    assert_eq!([how, end].map(|text| model.times_told(agent.cli, &text)), [1, 0]);
    agent.belfry("wait").ok();
}

fn after_escape(agent: &Agent) {
    agent.begin_work();
    agent.interrupt();
    agent.expect(json!({"state": "idle", "reason": "interrupted"}));
    Letter::send(agent, "").wakes_all_but(&[NEVER_WOKEN, ("codex", "interrupted")]);
}

fn after_cd(agent: &Agent) {
    let folder = agent.world.fleet.folder("home/shop/cellar");
    agent.prompt([json!({"run": "cd cellar"}), json!({"run": "pwd"})]);
    agent.world.model.await_told(agent.cli, folder.to_str().unwrap());
    agent.belfry("wait").ok();
    Letter::send(agent, "").arrives();
}

fn in_plan_mode(agent: &Agent) {
    let model = &agent.world.model;
    let last = || model.requests(agent.cli).pop().unwrap();
    agent.press("Tab");
    agent.await_screen("Plan");
    agent.turn();
    assert_eq!(last().count("READ-ONLY phase"), 1);
    Letter::send(agent, "").arrives();
    assert_eq!(last().count("READ-ONLY phase"), 1);
    assert_eq!(last().count("no longer in read-only mode"), 0);
}

fn after_compaction(agent: &Agent) {
    // In its hub, Cline ignores the command after any turn that came from its queue.
    if agent.is("cline") {
        agent.turn();
    }
    agent.belfry("type").arg(agent.cli.compact).ok();
    agent.await_screen(agent.cli.compacted);
    agent.expect(json!({"state": "idle"}));
    Letter::send(agent, "").wakes_all_but(&[NEVER_WOKEN]);
}

fn after_clear(agent: &Agent) {
    let reply = agent.turn();
    agent.belfry("type").arg(agent.cli.clear).ok();
    patiently("a clear screen", || agent.screen(), |screen| !screen.contains(&reply));
    let letter = Letter::send(agent, "");
    letter.wakes_all_but(WITHOUT_A_CONVERSATION);
    let last = agent.world.model.requests(agent.cli).pop().unwrap();
    assert_eq!((last.count("letter1"), last.count(&letter.body)), (1, 1));
}

fn after_the_state_folder_is_deleted(agent: &Agent) {
    agent.world.fleet.delete_state();
    let letter = Letter::send(agent, "");
    // Claude Code's watch outlives its folder only if that is back before it looks.
    let is_deaf = |row: &Value| row["held"].as_str().is_some_and(|why| why.contains("`/clear`"));
    let is_decided = |row: &Value| row["state"] != "queued" || is_deaf(row);
    if agent.is("claude") && is_deaf(&eventually("an outcome", || letter.row(), is_decided)) {
        agent.turn();
    }
    letter.wakes_all_but(&[NEVER_WOKEN]);
}

/// One more turn would bring whatever was to come a second time.
fn each_came_once(agent: &Agent) {
    agent.turn();
    for message in agent.world.fleet.messages().iter().filter(|row| row["to"] == agent.name) {
        let body = message["body"].as_str().unwrap().split(' ').next().unwrap();
        assert_eq!(agent.world.model.times_told(agent.cli, body), 1, "{message:#}");
    }
}

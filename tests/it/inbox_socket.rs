//! Waking through an inbox socket, with a stand-in for Qwen Code and a socket of the test's own.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use crate::support::*;

const TOKEN: &str = "made-up-token-5f1d0c9e";

struct Qwen<'a> {
    fleet: &'a TestFleet,
    mock: Mock<'a>,
    inbox: UnixListener,
    transcript: PathBuf,
}

impl<'a> Qwen<'a> {
    /// At rest in a conversation, in a window named `reader`.
    fn start(fleet: &'a TestFleet, server: &Server<'a>) -> Self {
        let inbox = UnixListener::bind(fleet.path("inbox")).unwrap();
        inbox.set_nonblocking(true).unwrap();
        let transcript = fleet.write("home/chat.jsonl", "");
        let qwen = Self { fleet, mock: server.mock("qwen", "reader"), inbox, transcript };
        qwen.tell("SessionStart", json!({}));
        fleet.await_agent("reader", json!({"state": "idle", "basis": "hook"}));
        qwen
    }

    fn tell(&self, event: &str, mut fields: Value) -> String {
        fields["transcript_path"] = json!(self.transcript);
        fields["cwd"] = json!(self.fleet.folder("home/shop"));
        let hook = self.mock.hook_command(event, fields).env("QWEN_CODE_MESSAGING_TOKEN", TOKEN);
        hook.env("QWEN_CODE_MESSAGING_SOCKET", self.fleet.path("inbox")).ok().stdout
    }

    /// The next message in its inbox.
    fn take(&self) -> Value {
        let accept = || self.inbox.accept().ok();
        let (mut stream, _) = eventually("a connection", accept, Option::is_some).unwrap();
        let mut lines = String::new();
        stream.set_nonblocking(false).and_then(|()| stream.read_to_string(&mut lines)).unwrap();
        let (auth, message) = lines.split_once('\n').unwrap();
        assert_eq!(auth.parse::<Value>().unwrap()["token"], TOKEN);
        message.parse().unwrap()
    }

    fn begin_turn(&self, message: &Value) {
        let parts = json!({"parts": [{"text": message["message"]["content"]}]});
        self.mock.log(&self.transcript, json!({"type": "user", "message": parts}));
    }
}

#[test]
fn the_transcript_is_the_receipt_and_the_token_is_shown_nowhere() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let qwen = Qwen::start(&fleet, &server);
    fleet.belfry("send reader").arg("count the {token}").ok();
    let message = qwen.take();
    assert_eq!(message["toSessionId"], qwen.mock.conversation);
    let text = message["message"]["content"].as_str().unwrap();
    assert_eq!(letters(text), ["@ADMIN → @reader: count the {token}"]);
    assert_eq!(fleet.mail_to("reader")[0]["state"], "queued");

    qwen.begin_turn(&message);
    eventually_eq(|| fleet.mail_to("reader")[0]["state"].take(), "delivered");
    fleet.await_agent("reader", json!({"state": "working", "basis": "hook"}));
    qwen.tell("Stop", json!({"last_assistant_message": "Done."}));
    fleet.await_agent("reader", json!({"state": "idle"}));
    assert_eq!(qwen.mock.received(), "");

    for command in ["show reader --json", "list --json", "log --json", "doctor --json"] {
        assert!(!fleet.belfry(command).run().stdout.contains(TOKEN), "{command}");
    }
    let files = glob::glob(fleet.state().join("**/*").to_str().unwrap()).unwrap().flatten();
    let holders: Vec<_> = files.filter(|path| fleet.read(path).contains(TOKEN)).collect();
    assert!(!holders.is_empty());
    for path in holders {
        assert!(path.starts_with(fleet.state().join("events")), "{path:?}");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_turn_that_ends_before_it_is_logged_leaves_the_agent_at_rest() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let qwen = Qwen::start(&fleet, &server);
    fleet.belfry("send reader hello").ok();
    let message = qwen.take();
    qwen.tell("Stop", json!({"last_assistant_message": "Done."}));
    qwen.begin_turn(&message);
    fleet.await_evidence("reader", json!({"says": "given work"}));
    assert_eq!(fleet.agent("reader")["state"], "idle");
    fleet.belfry("wait reader").ok();
}

#[test]
fn mail_that_is_put_aside_is_offered_again_under_one_id_and_a_late_turn_confirms_it() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let qwen = Qwen::start(&fleet, &server);
    fleet.belfry("send reader hello").ok();
    let first = qwen.take();
    let is_explained = |row: &Value| row["held"].to_string().contains("has not taken");
    let patience = std::time::Duration::from_secs(60);
    eventually_within(patience, "a cause", || fleet.message("hello"), is_explained);
    assert_eq!(qwen.take(), first);

    fleet.belfry("stop").ok();
    qwen.begin_turn(&first);
    qwen.tell("Stop", json!({"last_assistant_message": "@reader → @ADMIN: hi"}));
    assert_eq!(qwen.tell("UserPromptSubmit", json!({"prompt": "next"})), "");
    eventually_eq(|| fleet.message("hello")["state"].take(), "answered");
}

#[test]
fn an_error_or_a_setting_holds_mail_for_the_next_prompt_and_doctor_names_the_setting() {
    let fleet = TestFleet::new();
    fleet.program("bin/qwen", "echo 0.24.4");
    let settings = "{\n  // Mine.\n  \"agents\": {\"crossSessionInbound\": \"hold\"}\n}\n";
    fleet.write("home/.qwen/settings.json", settings);
    fleet.belfry("setup --yes --no-tmux --agent qwen").ok();
    let server = fleet.server().with_belfry();
    let qwen = Qwen::start(&fleet, &server);
    let cause = "agents.crossSessionInbound is \"hold\"";
    fleet.belfry("send reader first").ok();
    fleet.await_held("first", cause);
    assert!(fleet.belfry("doctor").exits(1).stdout.contains(cause));
    assert!(qwen.tell("UserPromptSubmit", json!({"prompt": "go"})).contains("first"));

    let opened = fleet.read("home/.qwen/settings.json").replace("hold", "accept");
    fleet.write("home/.qwen/settings.json", opened);
    qwen.tell("StopFailure", json!({"error": "invalid_request"}));
    fleet.belfry("send reader second").ok();
    fleet.await_held("second", "is in error");
    assert!(qwen.inbox.accept().is_err());

    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read("home/.qwen/settings.json"), settings.replace("hold", "accept"));
}

#[test]
fn only_the_conversations_own_tools_and_prompts_take_mail() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let qwen = Qwen::start(&fleet, &server);
    qwen.tell("UserPromptSubmit", json!({"prompt": "work"}));
    fleet.belfry("send reader hurry --priority urgent").ok();
    let call = json!({"parts": [{"functionCall": {"id": "call_10"}}]});
    qwen.mock.log(&qwen.transcript, json!({"type": "assistant", "message": call}));
    assert_eq!(qwen.tell("UserPromptSubmit", json!({"prompt": ""})), "");
    assert_eq!(qwen.tell("PostToolUse", json!({"tool_call_id": "call_1"})), "");
    assert!(qwen.tell("PostToolUse", json!({"tool_call_id": "call_10"})).contains("hurry"));
}

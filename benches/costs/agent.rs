//! A stand-in for Claude Code: this program, run in a pane as `claude`. It shows a recorded
//! screen, keeps the files that the real one keeps, and runs hooks as its children when told to.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::meter;

const IDLE: &str = include_str!("../../tests/fixtures/screens/claude/idle-03-finished.ansi");
const BUSY: &str = include_str!("../../tests/fixtures/screens/claude/turn-03-streaming.ansi");
const FRAME: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Runs a command with this event's payload as its input, and answers with a [`meter::Run`].
    Run { words: Vec<String>, event: String },
    /// Starts a turn that never ends, changing the screen ten times a second.
    Print,
}

pub fn socket(home: &Path, number: usize) -> PathBuf {
    home.join(format!("agents/{number}"))
}

pub fn transcript(home: &Path, number: usize) -> PathBuf {
    home.join(format!(".claude/projects/-shop/talk-{number}.jsonl"))
}

pub fn run() {
    let home = PathBuf::from(std::env::var("HOME").unwrap());
    let number: usize = std::env::var("AGENT_NUMBER").unwrap().parse().unwrap();
    let (session, transcript) = (format!("talk-{number}"), transcript(&home, number));
    let show = |screen: &str, status: &str| {
        let now = chrono::Utc::now().timestamp_millis();
        let status =
            json!({"sessionId": session, "cwd": "/shop", "status": status, "statusUpdatedAt": now});
        let path = home.join(format!(".claude/sessions/{}.json", std::process::id()));
        fs::write(path, status.to_string()).unwrap();
        print(&format!("\x1b[0m\x1b[2J\x1b[H{}", screen.trim_end_matches('\n')));
    };
    fs::write(&transcript, "").unwrap();
    show(IDLE, "idle");

    let orders = UnixDatagram::bind(socket(&home, number)).unwrap();
    let mut buffer = [0; 4096];
    for frame in 0.. {
        let Ok((len, boss)) = orders.recv_from(&mut buffer) else {
            print(&format!("\x1b7\x1b[8;3Hline {frame} of a long reply\x1b8"));
            continue;
        };
        match serde_json::from_slice(&buffer[..len]).unwrap() {
            Order::Run { words, event } => {
                let payload = json!({
                    "hook_event_name": event, "session_id": session, "transcript_path": transcript,
                    "cwd": home.join("shop"), "permission_mode": "default", "tool_name": "Bash",
                    "tool_input": {"command": "cargo test", "description": "Run the tests"},
                    "tool_response": {"stdout": "test result: ok\n".repeat(60), "stderr": ""},
                });
                let mut command = Command::new(&words[0]);
                command.args(&words[1..]).env("CLAUDE_PID", std::process::id().to_string());
                let run = meter::run(&mut command, &payload.to_string());
                orders.send_to_addr(&serde_json::to_vec(&run).unwrap(), &boss).unwrap();
            }
            Order::Print => {
                show(BUSY, "busy");
                orders.set_read_timeout(Some(FRAME)).unwrap();
            }
        }
    }
}

fn print(text: &str) {
    let mut out = std::io::stdout();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).unwrap();
}

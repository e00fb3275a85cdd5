//! Wakes agents through their own channels. Nothing here touches a pane.

use std::process::Command;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use super::Wake;
use crate::actions::delivery::ClaimedMail;
use crate::error::{Context, Error, Result};
use crate::fleet::Fleet;
use crate::fleet::wake::Channel;
use crate::model::cli::Cli;
use crate::model::{AgentId, ConversationKey, Priority, Time, text};
use crate::os::{child, file, process};
use crate::store::entry::Stage;
use crate::store::{Store, binding, reader};

/// Codex starts slowly on a busy machine.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn wake(fleet: &mut Fleet, wakes: &Sender<Wake>, now: Time) {
    for (id, channel) in fleet.take_wakes(now) {
        let store = fleet.store.clone();
        // Someone who is typing there has proved that it is at rest, and relies on that.
        let Ok(typing) = store.lock_typing(id, Duration::ZERO) else { continue };
        let result = match channel {
            Channel::Doorbell(key) => binding::ring(&store, key),
            Channel::Listener => file::overwrite(&reader::permit_path(&store, id), b"x")
                .doing("write", &reader::permit_path(&store, id)),
            Channel::CodexQueue { thread, pid } => {
                let (wakes, by_reply) = (wakes.clone(), fleet.settings.mail.route_replies);
                thread::spawn(move || {
                    let result = queue(&store, id, &thread, pid, by_reply);
                    drop(typing);
                    // The receiver goes only when the monitor does.
                    wakes.send(Wake::Queued(id, result.err())).ok();
                });
                continue;
            }
        };
        fleet.note_wake(id, result.err().map(|error| error.message));
    }
}

fn queue(store: &Store, id: AgentId, thread: &str, pid: u32, by_reply: bool) -> Result<()> {
    let ClaimedMail { batch, text: Some(text) } =
        ClaimedMail::pack(store, id, Priority::Normal, Cli::Codex, by_reply)?
    else {
        return Ok(());
    };
    // The agent's own PATH and home lead to the Codex that it runs, and to that one's daemon.
    let mut command = Command::new("codex");
    command.envs(process::variables(pid, &["PATH", "HOME", "CODEX_HOME", "TMPDIR"]));
    command.args(["queue", "--thread", thread, "--message", &text]);
    let result = child::run(&mut command, b"", QUEUE_TIMEOUT).and_then(|output| {
        match output.status.success() {
            true => Ok(()),
            false => Err(Error::failed(format!(
                "`codex queue` failed: {}",
                text::summary_of(&output.stderr)
            ))),
        }
    });
    let stage =
        if result.is_ok() { Stage::Handed(ConversationKey::of(thread)) } else { Stage::Queued };
    reader::restage_all(store, &batch.mail, stage).and(result)
}

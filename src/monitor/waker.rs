//! Wakes agents through their own channels. Nothing here touches a pane.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use super::news::News;
use crate::error::{Context as _, Error, Result};
use crate::fleet::{Channel, Fleet, RoundContext};
use crate::model::{AgentId, AgentProcess, ConversationKey, Priority, text};
use crate::os::{child, file, process};
use crate::store::{ClaimedMail, Stage, Store, binding, reader};

/// An agent CLI starts slowly on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(60);

pub fn wake(fleet: &mut Fleet, wakes: Vec<(AgentId, Channel)>, news: &Sender<News>) {
    let RoundContext { store, settings, profiles, .. } = &fleet.cx;
    for (id, channel) in wakes {
        // Someone who is typing there has proved that it is at rest, and relies on that.
        let Ok(typing) = store.lock_typing(id, Duration::ZERO) else { continue };
        let permit = reader::permit_path(store, id);
        let result = match channel {
            Channel::Doorbell(key) => binding::ring(store, key),
            Channel::Listener => file::overwrite(&permit, b"x").doing("write", &permit),
            Channel::Command(cli) => {
                let Some(profile) = profiles.get(&cli.kind) else { continue };
                let (words, room) = (profile.wake.command.clone(), profile.hooks.max_context());
                // The agent's own variables lead to the program that it runs, and to its daemon.
                let names =
                    ["PATH", "HOME", "TMPDIR", profile.folder_variable().unwrap_or_default()];
                let variables = process::variables(cli.process.pid, &names);
                let (store, news, by_reply) =
                    (store.clone(), news.clone(), settings.mail.route_replies);
                thread::spawn(move || {
                    let mail = ClaimedMail::pack(
                        &store,
                        (id, ConversationKey::of(cli.conversation.as_deref().unwrap_or_default())),
                        Priority::Normal,
                        room,
                        by_reply,
                    );
                    let result =
                        mail.and_then(|mail| hand_over(&store, &mail, &words, &cli, variables));
                    drop(typing);
                    // The receiver goes only when the monitor does.
                    news.send(News::Woken(id, result.err())).ok();
                });
                continue;
            }
        };
        fleet.mail.note_wake(id, result.err());
    }
}

fn hand_over(
    store: &Store,
    mail: &ClaimedMail,
    words: &[String],
    cli: &AgentProcess,
    variables: BTreeMap<String, String>,
) -> Result<()> {
    let Some((text, conversation)) = mail.text.as_ref().zip(cli.conversation.as_ref()) else {
        return Ok(());
    };
    let mut filled = words.iter().map(|word| match word.as_str() {
        "{conversation}" => conversation,
        "{text}" => text,
        _ => word,
    });
    let mut command = Command::new(filled.next().map_or("", String::as_str));
    let result =
        child::run(command.args(filled).envs(variables), b"", TIMEOUT).and_then(|output| {
            let (start, said) =
                (words[..words.len().min(2)].join(" "), text::summary_of(&output.stderr));
            output
                .status
                .success()
                .then_some(())
                .ok_or(Error::failed(format!("`{start}` failed: {said}")))
        });
    let stage = if result.is_ok() {
        Stage::Handed(ConversationKey::of(conversation))
    } else {
        Stage::Queued
    };
    reader::restage_all(store, &mail.batch.mail, stage).and(result)
}

//! Wakes agents through their own channels. Nothing here touches a pane.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use super::news::News;
use crate::agents::Instance;
use crate::agents::socket::Socket;
use crate::error::{Context as _, Error, Result};
use crate::fleet::{Channel, Fleet, RoundContext};
use crate::model::{
    AgentId, AgentProcess, ConversationKey, HookRecord, Priority, digest, frame, text,
};
use crate::os::{self, child, file, poll, process};
use crate::store::claimed::with_own_path;
use crate::store::{ClaimedMail, Once, Stage, Store, binding, mailbox, reader, receipt};

/// An agent CLI starts slowly on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(60);
/// An agent at rest logs a message from its inbox within this time.
const TIME_TO_LOG: Duration = Duration::from_secs(10);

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
            Channel::Socket(cli, event) => {
                let Some(profile) = profiles.get(&cli.kind) else { continue };
                let place = fleet.roster.registry().get(id).and_then(|own| own.place.clone());
                let agent = Instance::running(cli.process.pid, place);
                let socket = profile.wake.socket.clone();
                let closed = socket.closed_by(&agent.layers(profile, &agent.folder(profile)));
                let form = (profile.hooks.max_context(), profile.hooks.escapes_brackets);
                let (store, news) = (store.clone(), news.clone());
                thread::spawn(move || {
                    let result = match closed {
                        Some(cause) => Err(failed!("{cause}, so mail waits for its next prompt")),
                        None => write_to_inbox(&store, id, &socket, &event, form),
                    };
                    drop(typing);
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

/// Mail that does not turn up in the transcript goes back to the queue.
fn write_to_inbox(
    store: &Store,
    id: AgentId,
    socket: &Socket,
    event: &HookRecord,
    (room, escapes_brackets): (usize, bool),
) -> Result<()> {
    let (conversation, key) = (&event.conversation, ConversationKey::of(&event.conversation));
    let Some((inbox, own)) = event.inbox.as_ref().zip(binding::read(store, key)) else {
        return Ok(());
    };
    let mail = ClaimedMail::pack(store, (id, key), Priority::Normal, room, own.route_replies)?;
    let Some(letters) = mail.text else { return Ok(()) };
    let letters = if escapes_brackets { frame::with_note_on_brackets(letters) } else { letters };
    // No hook will add the briefing to this turn.
    let briefing = own.briefing.filter(|text| !binding::was_done(store, key, Once::Briefing, text));
    let text =
        briefing.clone().map_or(String::new(), |text| with_own_path(text) + "\n\n") + &letters;
    // The same for each attempt, so that an agent that has only put it aside does not get it twice.
    let attempt = digest(&format!("{conversation} {letters}"));
    let words = [("{id}", &*attempt), ("{conversation}", conversation), ("{text}", &text)];

    let (handed, event) = (Stage::Handed(key), &HookRecord { at: os::now(), ..event.clone() });
    let sent = reader::restage_all(store, &mail.batch.mail, handed)
        .and_then(|()| socket.send(inbox, &words).doing("write to", &inbox.socket));
    let mail: Vec<_> =
        mail.batch.mail.into_iter().map(|(entry, m)| (entry.at(handed), m)).collect();
    let is_taken = || {
        receipt::take(store, id, event).is_ok()
            && mail.iter().all(|(entry, _)| !mailbox::entry_path(store, *entry).exists())
    };
    if sent.is_ok() && poll::until(TIME_TO_LOG, is_taken) {
        return briefing
            .map_or(Ok(()), |text| binding::note_done(store, key, Once::Briefing, Some(&text)));
    }
    reader::restage_all(store, &mail, Stage::Queued).and(sent)?;
    Err(failed!("it has not taken the mail from its inbox, and gets it with its next prompt"))
}

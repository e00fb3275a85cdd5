//! Follows the snapshot, the journal and the mail, each on a thread of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use super::threads::Mail;
use super::timeline;
use super::update::{Incoming, Update};
use crate::actions::{self, Context};
use crate::error::Result;
use crate::fleet::Access;
use crate::model::{AgentId, Event, MailState, MessageId, text};
use crate::os::{self, FolderWatch, Stamp};
use crate::store::{QueueEntry, Reader, Store, mailbox};

/// A busy fleet is read no more often than this.
const MIN_INTERVAL: Duration = Duration::from_millis(50);
/// With no monitor, each look is a scan of our own.
const BETWEEN_SCANS: Duration = Duration::from_secs(2);
/// Tens of thousands of entries, which is more than most fleets write in a day.
const JOURNAL_TAIL: u64 = 16 << 20;
/// How much of the newest mail is shown, besides as much again of the person's unread mail.
const MAX_MAIL: usize = 1000;
/// Once the newer bodies add up to this, only the start of a long one is kept.
const MAX_BYTES: usize = 16 << 20;
const BODY_START: usize = 4096;

pub fn start(context: &Arc<Context>, sender: &Sender<Incoming>) {
    for follow in [follow_fleet, follow_journal, follow_mail] {
        follow(Arc::clone(context), sender.clone());
    }
}

fn follow_fleet(context: Arc<Context>, sender: Sender<Incoming>) {
    let (mut read, mut scanned) = (None, Instant::now());
    follow(context, "", sender, move |context| {
        let stamp = Stamp::of(&context.store.path("snapshot.json"));
        let now = context.has_monitor()?.then_some(stamp);
        let is_same = std::mem::replace(&mut read, now) == now;
        if is_same && (now.is_some() || scanned.elapsed() < BETWEEN_SCANS) {
            return Ok(None);
        }
        scanned = Instant::now();
        actions::look::at_fleet(context, Access::Record).map(|look| Some(Update::Fleet(look)))
    });
}

fn follow_journal(context: Arc<Context>, sender: Sender<Incoming>) {
    let mut reader = Reader::new(&context.store, os::now() - timeline::SPAN).at_most(JOURNAL_TAIL);
    follow(context, "journal", sender, move |_| {
        let mut entries = Vec::new();
        reader.read(|entry| {
            entries.extend(matches!(entry.event, Event::Transition { .. }).then_some(entry));
            Ok(())
        })?;
        Ok((!entries.is_empty()).then_some(Update::Transitions(entries)))
    });
}

/// Lists all mail once. From then on the journal says which messages have moved.
fn follow_mail(context: Arc<Context>, sender: Sender<Incoming>) {
    let mut reader = Reader::new(&context.store, os::now() - timeline::SPAN).at_most(1 << 16);
    let (mut cache, mut moved) = (None::<MailCache>, BTreeSet::new());
    follow(context, "journal", sender, move |context| {
        reader.read(|entry| {
            if let Event::Mail { mail, .. } = entry.event {
                moved.insert(mail);
            }
            Ok(())
        })?;
        moved.extend(cache.iter().flat_map(|cache| cache.released(&context.store)));
        if cache.is_none() {
            let mut closed = mailbox::closed_ids(&context.store)?;
            closed.sort_unstable();
            moved.extend(closed.into_iter().rev().take(MAX_MAIL));
        } else if moved.is_empty() {
            return Ok(None);
        }
        let cache = cache.get_or_insert_default();
        cache.refresh(&context.store, std::mem::take(&mut moved))?;
        Ok(Some(Update::Mail(cache.0.values().cloned().collect())))
    });
}

/// Looks whenever one of the store's folders changes, until the dashboard closes.
fn follow(
    context: Arc<Context>,
    folder: &'static str,
    sender: Sender<Incoming>,
    mut look: impl FnMut(&Context) -> Result<Option<Update>> + Send + 'static,
) {
    thread::spawn(move || {
        let watch = FolderWatch::new(&[&context.store.path(folder)], None);
        let mut last_fault = None;
        loop {
            let update = match look(&context) {
                Ok(update) => update.inspect(|_| last_fault = None),
                Err(error) if last_fault.as_ref() == Some(&error) => None,
                Err(error) => Some(Update::Fault(last_fault.insert(error).clone())),
            };
            if update.is_some_and(|update| sender.send(Incoming::Update(update)).is_err()) {
                return;
            }
            thread::sleep(MIN_INTERVAL);
            watch.wait();
        }
    });
}

/// The mail that is shown.
#[derive(Default)]
struct MailCache(BTreeMap<MessageId, Mail>);

impl MailCache {
    /// Mail that the loop guard has released, which is the one move that the journal leaves out.
    fn released(&self, store: &Store) -> impl Iterator<Item = MessageId> {
        let held = self.0.values().filter(|l| l.state == MailState::Queued && l.message.parked);
        let entries = held.map(|mail| QueueEntry::queued(&mail.message));
        entries.filter(|&entry| !mailbox::entry_path(store, entry).exists()).map(|entry| entry.id)
    }

    fn refresh(&mut self, store: &Store, moved: BTreeSet<MessageId>) -> Result<()> {
        let entries: BTreeMap<_, _> =
            mailbox::all_entries(store)?.into_iter().map(|entry| (entry.id, entry)).collect();
        let mut ids = moved.clone();
        ids.extend(entries.keys().chain(self.0.keys()));
        let own =
            entries.values().filter(|entry| entry.mailbox == AgentId::ADMIN).map(|entry| entry.id);
        let wanted: BTreeSet<_> =
            ids.into_iter().rev().take(MAX_MAIL).chain(own.take(MAX_MAIL)).collect();
        self.0.retain(|id, mail| {
            let is_where_it_was = match entries.get(id) {
                Some(entry) => entry.mailbox == mail.message.mailbox,
                None => mail.state != MailState::Queued,
            };
            is_where_it_was && wanted.contains(id) && !moved.contains(id)
        });
        let mut bytes = 0;
        for id in wanted.into_iter().rev() {
            // A file that cannot be read is left out; `belfry messages` names it.
            let read = || {
                let queued =
                    entries.get(&id).and_then(|&entry| mailbox::read(store, entry).ok()?);
                queued
                    .map(|message| (message, MailState::Queued))
                    .or_else(|| mailbox::find_closed(store, id).ok()?)
            };
            if let Some((message, state)) = (!self.0.contains_key(&id)).then(read).flatten() {
                self.0.insert(id, Mail { message: Arc::new(message), state });
            }
            let Some(Mail { message, .. }) = self.0.get_mut(&id) else { continue };
            bytes += message.body.len();
            if bytes > MAX_BYTES && message.body.len() > 2 * BODY_START {
                let start = text::prefix(&message.body, BODY_START);
                let body = format!("{start}…\n(`belfry messages show {id}` prints all of it)");
                Arc::make_mut(message).body = body;
            }
        }
        Ok(())
    }
}

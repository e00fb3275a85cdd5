//! The part of a hook that carries mail: into a turn, and out of its reply.

use std::io;
use std::path::PathBuf;

use crate::agents::payload::{Moment, Payload};
use crate::error::Result;
use crate::model::cli::Cli;
use crate::model::clue::{Clue, Says};
use crate::model::id::{AgentId, MessageId, TalkId};
use crate::model::intake::Update;
use crate::model::mail::Message;
use crate::model::reply::Reply;
use crate::model::state::{Basis, Priority};
use crate::model::time::age;
use crate::model::{envelope, frame};
use crate::os;
use crate::store::Store;
use crate::store::binding::{Binding, Once};
use crate::store::change::{Change, Trust};
use crate::store::reader::Batch;
use crate::store::slip::Stage;

/// More than this would not fit in one batch in any case.
const MOST_AT_ONCE: usize = 100;
/// A typed message becomes a prompt within this time.
const TYPING: std::time::Duration = std::time::Duration::from_secs(60);

/// What a hook tells its agent.
#[derive(Debug, Default, serde::Serialize)]
pub struct Answer {
    /// A file to watch, which belfry writes when there is mail.
    pub watch: Option<PathBuf>,
    /// Text to add to the turn.
    pub context: Option<String>,
    /// Text to start a turn with.
    pub wake: Option<String>,
}

pub struct Courier<'a> {
    pub store: &'a Store,
    pub cli: Cli,
    pub payload: &'a Payload,
    pub talk: TalkId,
    pub binding: Option<Binding>,
    /// It provably runs under tmux.
    pub in_tmux: bool,
    /// The event is a prompt that a person gave.
    pub by_person: bool,
}

/// Claimed mail, and its text.
#[derive(Default)]
pub struct Parcel {
    pub batch: Batch,
    pub text: Option<String>,
}

impl Parcel {
    /// Claims as much as fits of what is queued, if any of it is at least this pressing. Low
    /// mail rides along.
    pub fn pack(
        store: &Store,
        mailbox: AgentId,
        least: Priority,
        cli: Cli,
        by_reply: bool,
    ) -> Result<Self> {
        let mut slips = store.deliverable(mailbox)?;
        if slips.first().is_none_or(|first| first.priority > least) {
            return Ok(Self::default());
        }
        slips.retain(|slip| slip.priority <= least || slip.priority == Priority::Low);
        slips.truncate(MOST_AT_ONCE);
        let mut batch = store.claim(&slips)?;
        let (text, count) = frame::batch(batch.messages(), cli.most_context(), by_reply);
        let text = with_own_path(text);
        store.restage_all(&batch.mail.split_off(count), Stage::Queued)?;
        Ok(Self { batch, text: (count > 0).then_some(text) })
    }
}

impl Courier<'_> {
    /// Takes a prompt as the receipt for the mail that it holds, and returns that mail's clue.
    pub fn receive(&mut self) -> Result<Option<Clue>> {
        self.store.note_done(self.talk, Once::Reply, None)?;
        let Some(Binding { agent, .. }) = self.binding else { return Ok(None) };
        let batch = self.named_in_prompt(agent)?;
        let mail: Vec<_> = batch.messages().map(|m| m.id).chain(self.just_typed(agent)).collect();
        self.by_person = mail.is_empty() && !self.payload.is_notification();
        let begun = if self.by_person { self.end_turn() } else { self.begin_turn(mail) };
        self.store.confirm(&batch).and(begun)?;
        Ok(clue_of(&batch))
    }

    /// Accepts whatever mail the turn's reply holds, once however often the event comes.
    pub fn post_reply(&self) -> Result<()> {
        let agent = self.binding.as_ref().map(|binding| binding.agent);
        if !self.in_tmux && agent.is_none() || self.is_repeated() {
            return Ok(());
        }
        let (text, is_final) = (self.payload.reply(), !self.payload.has_background("subagent"));
        let reply = text.map(|text| Reply {
            conversation: self.payload.session_id.clone(),
            agent,
            first: MessageId::fresh(os::now()),
            text: text.into(),
            intake: (agent.map(|agent| self.store.intake(agent)).unwrap_or_default())
                .for_reply_in(&self.payload.session_id),
            is_final,
        });
        if let Some(reply) = reply.filter(Reply::has_mail) {
            self.store.submit(&Change::Reply(reply), Trust::Verified)?;
            self.store.note_done(self.talk, Once::Reply, text)?;
        }
        let conversation = self.payload.session_id.clone();
        self.update(if is_final {
            Update::TurnEnded
        } else {
            Update::TurnYielded { conversation, at: os::now() }
        })
    }

    /// Whether this end of a turn has been heard before. If mail made that turn go on, its true
    /// end says so, and may well have the same words.
    fn is_repeated(&self) -> bool {
        let was_done = |text: &str| self.store.was_done(self.talk, Once::Reply, text);
        self.payload.reply().is_some_and(was_done)
            || !self.payload.was_prolonged() && was_done(&self.prolonged_reply())
    }

    fn prolonged_reply(&self) -> String {
        format!("prolonged\0{}", self.payload.reply().unwrap_or_default())
    }

    /// The message that this prompt is, if whoever typed it has confirmed it already.
    fn just_typed(&self, agent: AgentId) -> Option<MessageId> {
        envelope::parse_one(self.payload.prompt())?;
        let intake = self.store.intake(agent);
        let is_recent = age(intake.delivered?, os::now()) < TYPING;
        intake.letters.last().filter(|letter| is_recent && letter.wants_reply).map(|last| last.id)
    }

    fn begin_turn(&self, mail: Vec<MessageId>) -> Result<()> {
        if mail.is_empty() {
            return Ok(());
        }
        self.update(Update::MailBeganTurn { conversation: self.payload.session_id.clone(), mail })
    }

    pub fn end_turn(&self) -> Result<()> {
        self.update(Update::TurnEnded)
    }

    fn update(&self, update: Update) -> Result<()> {
        self.binding.as_ref().map_or(Ok(()), |to| self.store.update_intake(to.agent, &[update]))
    }

    /// Claims the mail that is due at this moment.
    pub fn fetch(&self, moment: Moment) -> Result<Parcel> {
        let Some(Binding { agent, route_replies, .. }) = self.binding else {
            return Ok(Parcel::default());
        };
        let payload = self.payload;
        let least = match moment {
            Moment::Prompt if !payload.prompt().starts_with('/') => Priority::Low,
            Moment::AfterTool if payload.hook_event_name != "PostToolUseFailure" => {
                Priority::Urgent
            }
            // Claude Code overrides a hook that prolongs a turn again and again, and Gemini CLI
            // shows it as a failure. Mail that is left here comes by a wake-up, or the next turn.
            Moment::Stop
                if matches!(self.cli, Cli::Claude | Cli::Codex) && !payload.was_prolonged() =>
            {
                Priority::Normal
            }
            Moment::Doorbell
                if matches!(self.cli, Cli::Claude | Cli::Opencode)
                    && payload
                        .file_path
                        .as_ref()
                        .is_none_or(|path| path.ends_with(format!("{}/bell", self.talk))) =>
            {
                Priority::Normal
            }
            Moment::Refusal => {
                self.store.restage_all(&self.named_in_prompt(agent)?.mail, Stage::Queued)?;
                return Ok(Parcel::default());
            }
            _ => return Ok(Parcel::default()),
        };
        Parcel::pack(self.store, agent, least, self.cli, route_replies)
    }

    /// Says what there is to say, and only then counts the mail as handed over.
    pub fn hand_over(
        &self,
        moment: Moment,
        parcel: Parcel,
        say: impl FnOnce(&Answer) -> io::Result<()>,
    ) -> Result<()> {
        let can_watch = matches!(self.cli, Cli::Claude | Cli::Opencode)
            && (self.in_tmux || self.binding.is_some());
        let watches = can_watch && matches!(moment, Moment::Start | Moment::NewFolder);
        // A context that starts afresh, or has been compacted, has forgotten its briefing.
        let briefing =
            self.binding.as_ref().and_then(|binding| binding.briefing.as_deref()).filter(|text| {
                match moment {
                    Moment::Start => self.cli != Cli::Opencode,
                    Moment::Prompt => !self.store.was_done(self.talk, Once::Briefing, text),
                    _ => false,
                }
            });
        let mut answer = Answer {
            watch: watches.then(|| self.store.talk_bell(self.talk)).transpose()?,
            ..Answer::default()
        };
        if moment == Moment::Doorbell {
            answer.wake = parcel.text;
        } else {
            let briefing = briefing.map(|text| with_own_path(text.into()));
            let parts: Vec<_> = briefing.into_iter().chain(parcel.text).collect();
            answer.context = (!parts.is_empty()).then(|| parts.join("\n\n"));
        }
        if answer.watch.is_some() || answer.context.is_some() || answer.wake.is_some() {
            say(&answer)?;
        }
        match moment {
            Moment::Doorbell => {
                self.store.restage_all(&parcel.batch.mail, Stage::Handed(self.talk))?
            }
            Moment::AfterCompaction if self.cli != Cli::Claude => {
                self.store.note_done(self.talk, Once::Briefing, None)?
            }
            _ => self.store.confirm(&parcel.batch)?,
        }
        if moment == Moment::Stop && !parcel.batch.mail.is_empty() {
            self.begin_turn(parcel.batch.messages().map(|message| message.id).collect())?;
            self.store.note_done(self.talk, Once::Reply, Some(&self.prolonged_reply()))?;
        }
        // Last, since mail that rides with a person's prompt has not begun the turn.
        if self.by_person {
            self.update(Update::ChainEnded)?;
        }
        briefing.map_or(Ok(()), |text| self.store.note_done(self.talk, Once::Briefing, Some(text)))
    }

    fn named_in_prompt(&self, agent: AgentId) -> Result<Batch> {
        let mut slips = self.store.slips(agent)?;
        let prompt = self.payload.prompt();
        slips.retain(|slip| match slip.stage {
            // Its sender died after handing it over, so it has gone back to the queue.
            Stage::Queued => frame::holds(prompt, slip.id),
            _ => slip.is_under_way() && prompt.contains(&slip.id.to_string()),
        });
        // One may be moving from its claim to its hand-over just now.
        for slip in &mut slips {
            self.store.restage(*slip, Stage::Handed(self.talk))?;
            *slip = slip.at(Stage::Handed(self.talk));
        }
        Ok(self.store.skim(&slips))
    }
}

/// Says where belfry is, if a text asks for it to be run. TPM puts it on no `PATH`, and Codex runs
/// commands in a login shell, whose `PATH` no hook can know.
fn with_own_path(text: String) -> String {
    match text.contains("`belfry ").then(os::child::own_program) {
        Some(Ok(path)) => format!("{text}\nIf `belfry` is not found, it is {}", path.display()),
        _ => text,
    }
}

/// What it says of an agent that this mail has begun its turn.
pub fn clue_of(batch: &Batch) -> Option<Clue> {
    let first = batch.messages().next()?;
    let is_chore = |message: &Message| message.is_chore() || message.priority == Priority::Low;
    let says = if batch.messages().all(is_chore) { Says::Working } else { Says::Prompted };
    let text =
        format!("mail from {}: {}", first.from, crate::model::text::prefix(&first.body, 512));
    Some(Clue { by_mail: true, ..Clue::new(os::now(), Basis::Hook, says).saying(Some(&text)) })
}

//! The part of a hook that carries mail: into a turn, and out of its reply.

use std::io;
use std::path::PathBuf;

use crate::agents::{AtTurnEnd, HookAnswer, HookEvent, Payload, WakeBy};
use crate::error::Result;
use crate::model::recent_mail::Update;
use crate::model::{
    AgentId, ConversationKey, Evidence, MessageId, Priority, Reply, age, envelope, frame,
};
use crate::os;
use crate::store::claimed::{evidence_of, with_own_path};
use crate::store::{
    Batch, Binding, Change, ClaimedMail, Once, Stage, Store, Trust, binding, change, mailbox,
    reader, recent_mail,
};

/// A typed message becomes a prompt within this time.
const TYPING: std::time::Duration = std::time::Duration::from_secs(60);

pub struct Delivery<'a> {
    pub store: &'a Store,
    pub payload: &'a Payload<'a>,
    pub key: ConversationKey,
    pub binding: Option<Binding>,
    /// It provably runs under tmux.
    pub in_tmux: bool,
    /// The event is a prompt that a person gave.
    pub by_person: bool,
}

impl Delivery<'_> {
    /// Takes a prompt as the receipt for the mail that it holds, and returns what that mail says of the turn.
    pub fn receive(&mut self) -> Result<Option<Evidence>> {
        binding::note_done(self.store, self.key, Once::Reply, None)?;
        let Some(Binding { agent, .. }) = self.binding else { return Ok(None) };
        let batch = self.named_in_prompt(agent)?;
        let mail: Vec<_> = batch.messages().map(|m| m.id).chain(self.just_typed(agent)).collect();
        self.by_person = mail.is_empty() && !self.payload.is_notification();
        let begun = if self.by_person { self.end_turn() } else { self.begin_turn(mail) };
        reader::confirm(self.store, &batch).and(begun)?;
        Ok(evidence_of(&batch))
    }

    /// Accepts whatever mail the turn's reply holds, once however often the event comes.
    pub fn post_reply(&self) -> Result<()> {
        let agent = self.binding.as_ref().map(|binding| binding.agent);
        if !self.in_tmux && agent.is_none() || self.is_repeated() {
            return Ok(());
        }
        let (text, conversation) = (self.payload.reply(), self.payload.conversation.clone());
        let goes_on = self.payload.goes_on();
        let recent = agent.map(|agent| recent_mail::read(self.store, agent)).unwrap_or_default();
        let reply = text.map(|text| Reply {
            conversation: conversation.clone(),
            agent,
            first: MessageId::fresh(os::now()),
            text: text.into(),
            is_final: !goes_on || recent.is_beside_person(&conversation),
            recent_mail: recent.for_reply_in(&conversation),
        });
        if let Some(reply) = reply.filter(Reply::has_mail) {
            change::submit(self.store, &Change::Reply(reply), Trust::Verified)?;
            binding::note_done(self.store, self.key, Once::Reply, text)?;
        }
        let yielded = Update::TurnYielded { conversation, at: os::now() };
        self.update(if goes_on { yielded } else { Update::TurnEnded })
    }

    /// Whether this end of a turn has been heard before. If mail made that turn go on, its true
    /// end says so, and may well have the same words.
    fn is_repeated(&self) -> bool {
        let was_done = |text: &str| binding::was_done(self.store, self.key, Once::Reply, text);
        self.payload.reply().is_some_and(was_done)
            || !self.payload.was_prolonged() && was_done(&self.prolonged_reply())
    }

    fn prolonged_reply(&self) -> String {
        format!("prolonged\0{}", self.payload.reply().unwrap_or_default())
    }

    /// The message that this prompt is, if whoever typed it has confirmed it already.
    fn just_typed(&self, agent: AgentId) -> Option<MessageId> {
        envelope::parse_one(self.payload.prompt())?;
        let recent_mail = recent_mail::read(self.store, agent);
        let is_recent = age(recent_mail.delivered?, os::now()) < TYPING;
        recent_mail
            .letters
            .last()
            .filter(|letter| is_recent && letter.wants_reply)
            .map(|last| last.id)
    }

    fn begin_turn(&self, mail: Vec<MessageId>) -> Result<()> {
        if mail.is_empty() {
            return Ok(());
        }
        self.update(Update::MailBeganTurn {
            conversation: self.payload.conversation.clone(),
            at: os::now(),
            mail,
        })
    }

    pub fn end_turn(&self) -> Result<()> {
        self.update(Update::TurnEnded)
    }

    fn update(&self, update: Update) -> Result<()> {
        self.binding
            .as_ref()
            .map_or(Ok(()), |to| recent_mail::update(self.store, to.agent, &[update]))
    }

    /// Claims the mail that is due at this moment.
    pub fn fetch(&self, event: HookEvent) -> Result<ClaimedMail> {
        let Some(Binding { agent, route_replies, .. }) = self.binding else {
            return Ok(ClaimedMail::default());
        };
        let (payload, profile) = (self.payload, self.payload.profile);
        let least = match event {
            HookEvent::UserPromptSubmit if !payload.prompt().starts_with('/') => Priority::Low,
            HookEvent::PostToolUse => Priority::Urgent,
            // A CLI overrides a hook that prolongs a turn again and again. Mail that is left here
            // comes by a wake-up, or with the next turn.
            HookEvent::Stop
                if profile.hooks.at_turn_end != AtTurnEnd::Nothing && !payload.was_prolonged() =>
            {
                Priority::Normal
            }
            HookEvent::FileChanged
                if profile.wake.by == WakeBy::File
                    && payload
                        .get::<PathBuf>("file_path")
                        .is_none_or(|path| path.ends_with(format!("{}/bell", self.key))) =>
            {
                Priority::Normal
            }
            HookEvent::MailRefused => {
                reader::restage_all(self.store, &self.named_in_prompt(agent)?.mail, Stage::Queued)?;
                return Ok(ClaimedMail::default());
            }
            _ => return Ok(ClaimedMail::default()),
        };
        ClaimedMail::pack(
            self.store,
            (agent, self.key),
            least,
            profile.hooks.max_context(),
            route_replies,
        )
    }

    /// Says what there is to say, and only then counts the mail as handed over.
    pub fn hand_over(
        &self,
        event: HookEvent,
        claimed: ClaimedMail,
        say: impl FnOnce(HookAnswer) -> io::Result<()>,
    ) -> Result<()> {
        let profile = self.payload.profile;
        let can_watch = profile.wake.by == WakeBy::File && (self.in_tmux || self.binding.is_some());
        let watches = can_watch && matches!(event, HookEvent::SessionStart | HookEvent::CwdChanged);
        // A context that starts afresh, or has been compacted, has forgotten its briefing.
        let briefing =
            self.binding.as_ref().and_then(|binding| binding.briefing.as_deref()).filter(|text| {
                match event {
                    HookEvent::SessionStart => !profile.hooks.no_context_at_start,
                    HookEvent::UserPromptSubmit => {
                        !binding::was_done(self.store, self.key, Once::Briefing, text)
                    }
                    _ => false,
                }
            });
        let mut answer = HookAnswer {
            watch: watches.then(|| binding::doorbell(self.store, self.key)).transpose()?,
            ..HookAnswer::default()
        };
        if event == HookEvent::FileChanged {
            answer.wake = claimed.text;
        } else {
            let briefing = briefing.map(|text| with_own_path(text.into()));
            let is_escaped = profile.hooks.escapes_brackets && event != HookEvent::Stop;
            let mail = claimed
                .text
                .map(|text| if is_escaped { frame::with_note_on_brackets(text) } else { text });
            let parts: Vec<_> = briefing.into_iter().chain(mail).collect();
            answer.context = (!parts.is_empty()).then(|| parts.join("\n\n"));
        }
        if answer != HookAnswer::default() {
            say(answer)?;
        }
        match event {
            HookEvent::FileChanged => {
                reader::restage_all(self.store, &claimed.batch.mail, Stage::Handed(self.key))?
            }
            HookEvent::PostCompact if !profile.hooks.starts_after_compaction => {
                binding::note_done(self.store, self.key, Once::Briefing, None)?
            }
            _ => reader::confirm(self.store, &claimed.batch)?,
        }
        if event == HookEvent::Stop && !claimed.batch.mail.is_empty() {
            self.begin_turn(claimed.batch.messages().map(|message| message.id).collect())?;
            binding::note_done(self.store, self.key, Once::Reply, Some(&self.prolonged_reply()))?;
        }
        // Last, since mail that rides with a person's prompt has not begun the turn.
        if self.by_person {
            self.update(Update::ChainEnded)?;
        }
        briefing.map_or(Ok(()), |text| {
            binding::note_done(self.store, self.key, Once::Briefing, Some(text))
        })
    }

    fn named_in_prompt(&self, agent: AgentId) -> Result<Batch> {
        let mut entries = mailbox::entries(self.store, agent)?;
        let prompt = self.payload.prompt();
        entries.retain(|entry| match entry.stage {
            // Its sender died after handing it over, so it has gone back to the queue.
            Stage::Queued => frame::holds(prompt, entry.id),
            _ => entry.is_under_way() && prompt.contains(&entry.id.to_string()),
        });
        // One may be moving from its claim to its hand-over just now.
        for entry in &mut entries {
            mailbox::restage(self.store, *entry, Stage::Handed(self.key))?;
            *entry = entry.at(Stage::Handed(self.key));
        }
        Ok(reader::skim(self.store, &entries))
    }
}

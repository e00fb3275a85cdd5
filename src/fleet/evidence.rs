//! Gathers what every source says of one agent, for the fold.

use super::{Fleet, orch};
use crate::agents::kinds::Kind;
use crate::model::clue::{Clue, Says};
use crate::model::fold::{self, Evidence, Finding, Sighting};
use crate::model::registry::Record;
use crate::model::state::{Basis, State};
use crate::model::talk;
use crate::model::time::Time;
use crate::model::track::Track;

impl Fleet {
    pub(super) fn clues(&self, record: &Record, now: Time) -> Vec<Clue> {
        let source = self.files.orch.get(&record.id);
        let mut clues =
            Vec::from_iter(source.and_then(|s| orch::clue(s, record, self.settings.stall, now)));
        let declared =
            [self.files.statuses.get(&record.id), self.phase(record), record.signal.as_ref()];
        // orch closes a record long after the agent has said more exactly how it ended.
        if declared
            .iter()
            .flatten()
            .any(|declared| matches!(declared.state, State::Done | State::Error))
        {
            clues.clear();
        }
        clues.extend(declared.into_iter().flatten().map(Clue::from));
        if let Some(cli) = &record.occupant {
            let shown = self.insights.get(&record.id).into_iter().flat_map(|own| own.clues(cli));
            clues.extend(talk::gather(shown.collect(), self.talks.of(record), cli.started));
        } else if let Some(mailbox) = self.mailboxes.get(&record.id) {
            let listened = mailbox
                .listener
                .filter(|l| l.for_mail)
                .map(|listener| (listener.since, Says::Resting));
            let since_start =
                |(at, _): &(Time, _)| record.seat.as_ref().is_none_or(|seat| *at >= seat.started);
            let of_mail =
                mailbox.intake.work.map(|at| (at, Says::Prompted)).into_iter().chain(listened);
            clues.extend(
                of_mail.filter(since_start).map(|(at, says)| Clue::new(at, Basis::Mail, says)),
            );
        }
        self.memory.redate(&mut clues);
        clues
    }

    pub(super) fn evidence<'a>(
        &self,
        record: &Record,
        track: &'a Track,
        now: Time,
    ) -> Evidence<'a> {
        let watched = record.live_seat().and_then(|seat| self.watched(seat));
        let insight = record.occupant.as_ref().and_then(|_| self.insights.get(&record.id));
        let has_rules =
            record.kind().and_then(|kind| self.kinds.get(kind)).is_some_and(Kind::has_rules);
        // Before its first capture, an agent's output is no more a sign of work than after.
        let unread = Sighting { drawn: Time::UNIX_EPOCH, captured: Time::UNIX_EPOCH, draft: false };
        Evidence {
            life: self.life_to_judge(record, now),
            clues: &track.clues,
            output: watched.map(|watched| watched.activity.output),
            rang: track.bell.rang(),
            grew: insight.and_then(|insight| insight.transcript.as_ref()?.grew()),
            screen: has_rules
                .then(|| insight.and_then(|insight| insight.screen.sighting).unwrap_or(unread)),
            prompted: track.prompted,
            waited: track.waited(now),
        }
    }

    /// Where an agent is in its turn, whatever it has declared about its task.
    pub(super) fn turn_of(&self, record: &Record, now: Time) -> Finding {
        let mut track = Track { clues: self.clues(record, now), ..Track::default() };
        track.clues.retain(|clue| !matches!(clue.says, Says::Declared(_)));
        fold::fold(self.evidence(record, &track, now), self.settings.limits(), now).finding
    }
}

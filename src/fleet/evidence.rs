//! Gathers what every source says of one agent, for the fold.

use super::{Fleet, orch};
use crate::agents::kinds::Kind;
use crate::model::fold::{self, Assessment, Facts, LastCapture};
use crate::model::{Basis, Evidence, History, Record, Says, State, Time, conversation};

impl Fleet {
    pub(super) fn evidence(&self, record: &Record, now: Time) -> Vec<Evidence> {
        let source = self.files.orch.get(&record.id);
        let mut evidence = Vec::from_iter(
            source.and_then(|s| orch::evidence(s, record, self.settings.stall, now)),
        );
        let declared =
            [self.files.statuses.get(&record.id), self.phase(record), record.signal.as_ref()];
        // orch closes a record long after the agent has said more exactly how it ended.
        if declared
            .iter()
            .flatten()
            .any(|declared| matches!(declared.state, State::Done | State::Error))
        {
            evidence.clear();
        }
        evidence.extend(declared.into_iter().flatten().map(Evidence::from));
        if let Some(cli) = &record.cli {
            let shown = self.insights.get(&record.id).into_iter().flat_map(|own| own.evidence(cli));
            evidence.extend(conversation::gather(
                shown.collect(),
                self.conversations.of(record),
                cli.started,
            ));
        } else if let Some(mailbox) = self.mailboxes.get(&record.id) {
            let listened = mailbox
                .listener
                .filter(|l| l.for_mail)
                .map(|listener| (listener.since, Says::Resting));
            let since_start =
                |(at, _): &(Time, _)| record.pane.as_ref().is_none_or(|pane| *at >= pane.started);
            let of_mail =
                mailbox.recent_mail.work.map(|at| (at, Says::Prompted)).into_iter().chain(listened);
            evidence.extend(
                of_mail.filter(since_start).map(|(at, says)| Evidence::new(at, Basis::Mail, says)),
            );
        }
        self.memory.redate(&mut evidence);
        evidence
    }

    pub(super) fn facts<'a>(&self, record: &Record, history: &'a History, now: Time) -> Facts<'a> {
        let watched = record.live_pane().and_then(|pane| self.watched(pane));
        let insight = record.cli.as_ref().and_then(|_| self.insights.get(&record.id));
        let has_rules =
            record.kind().and_then(|kind| self.kinds.get(kind)).is_some_and(Kind::has_rules);
        // Before its first capture, an agent's output is no more a sign of work than after.
        let unread =
            LastCapture { drawn: Time::UNIX_EPOCH, captured: Time::UNIX_EPOCH, draft: false };
        Facts {
            life: self.life_to_judge(record, now),
            evidence: &history.evidence,
            output: watched.map(|watched| watched.activity.output),
            rang: history.bell.rang(),
            grew: insight.and_then(|insight| insight.transcript.as_ref()?.grew()),
            screen: has_rules
                .then(|| insight.and_then(|insight| insight.screen.last_capture).unwrap_or(unread)),
            prompted: history.prompted,
            waited: history.waited(now),
        }
    }

    /// Where an agent is in its turn, whatever it has declared about its task.
    pub(super) fn turn_of(&self, record: &Record, now: Time) -> Assessment {
        let mut history = History { evidence: self.evidence(record, now), ..History::default() };
        history.evidence.retain(|item| !matches!(item.says, Says::Declared(_)));
        fold::fold(self.facts(record, &history, now), self.settings.limits(), now).assessment
    }
}

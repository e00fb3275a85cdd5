//! Gathers what every source says of one agent, for the fold.

use crate::fleet::context::RoundContext;
use crate::fleet::mailboxes::Mailboxes;
use crate::fleet::observe::Observations;
use crate::fleet::roster::Roster;
use crate::model::fold::{self, Assessment, Facts};
use crate::model::{Basis, Evidence, History, MailMemory, Record, Says};

/// What the other owners know.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub cx: &'a RoundContext,
    pub seen: &'a Observations,
    pub roster: &'a Roster,
    pub mailboxes: &'a Mailboxes,
    pub sent: &'a MailMemory,
}

pub fn evidence(
    record: &Record,
    Inputs { cx, seen, roster, mailboxes, .. }: Inputs,
) -> Vec<Evidence> {
    let mut evidence = roster.evidence(record, cx);
    if let Some(cli) = &record.cli {
        evidence.extend(seen.evidence(record, cli));
    } else if let Some(mailbox) = mailboxes.get(record.id) {
        let listened =
            mailbox.listener.filter(|own| own.for_mail).map(|own| (own.since, Says::Resting));
        let of_mail =
            mailbox.recent.work.map(|at| (at, Says::Prompted)).into_iter().chain(listened);
        let since_start = of_mail.filter(|(at, _)| Some(*at) >= record.started());
        evidence.extend(since_start.map(|(at, says)| Evidence::new(at, Basis::Mail, says)));
    }
    evidence
}

pub fn facts<'a>(
    record: &Record,
    history: &'a History,
    Inputs { cx, seen, roster, .. }: Inputs,
) -> Facts<'a> {
    let signs = record.cli.as_ref().and_then(|_| seen.agents.get(&record.id));
    let has_rules = cx.profiles.of(record).is_some_and(|profile| profile.screen.has_rules());
    Facts {
        life: roster.life_to_judge(record, cx.now),
        evidence: &history.evidence,
        output: seen.pane_of(record).filter(|_| record.is_present()).map(|w| w.activity.output),
        rang: history.bell.rang(),
        grew: signs.and_then(|own| own.files.grew()),
        // Before its first capture, an agent's output is no more a sign of work than after.
        screen: has_rules
            .then(|| signs.and_then(|own| own.screens.last_capture).unwrap_or_default()),
        prompted: history.prompted,
        waited: history.waited(cx.now),
    }
}

/// Where an agent is in its turn, whatever it has declared about its task.
pub fn turn(record: &Record, mut evidence: Vec<Evidence>, inputs: Inputs) -> Assessment {
    evidence.retain(|item| !matches!(item.says, Says::Declared(_)));
    let history = History { evidence, ..History::default() };
    fold::fold(facts(record, &history, inputs), inputs.cx.settings.limits(), inputs.cx.now)
        .assessment
}

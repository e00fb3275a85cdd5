//! Makes one agent's row, and moves its history on.

use std::time::Duration;

use super::facts::{Inputs, facts};
use crate::agents::native;
use crate::fleet::context::{Access, RoundContext};
use crate::fleet::mailboxes::Mailbox;
use crate::model::fold::{self, Assessment, Facts, Life};
use crate::model::lifecycle::{has_rested, last_work};
use crate::model::mail_memory::Notice;
use crate::model::{
    Agent, AgentName, Attention, Basis, Ending, Evidence, Folded, History, Lifecycle, Origin,
    PaneEnd, PaneRef, Reason, Record, Registry, Row, Says, State, Time, newest, request, text,
    whole_seconds,
};

/// An agent CLI looks idle until it submits the prompt on its command line, which has taken 18
/// seconds on a busy machine. If it has not done so by now, that was no prompt.
const FIRST_PROMPT: Duration = Duration::from_secs(60);

pub fn describe(
    record: &Record,
    history: &mut History,
    lead: Option<&AgentName>,
    inputs: Inputs,
) -> Agent {
    let Inputs { cx, seen, roster, mailboxes, sent } = inputs;
    let (id, now, life) = (record.id, cx.now, record.life());
    let (view, watched) = (seen.server_of(record), seen.pane_of(record));
    let lifecycle = sent.lifecycles.get(&id);
    let (mut folded, is_in_doubt) = assess(record, history, inputs);
    let settled = is_settled(record, history, folded.assessment.reason, inputs);
    // That no dialog is on the screen is news every second, and of interest to nobody.
    history.evidence.retain(|item| !item.is_seen() || item.says != Says::Answered);
    if let Some(lifecycle) = lifecycle {
        show_restoring(&mut folded.assessment, record, lifecycle);
    }
    let Folded { assessment, requests, .. } = &folded;
    let state = assessment.state;
    let since = history.advance(assessment, record.created, now).since;
    // A stall begins for want of evidence, so it is none itself.
    let found = assessment.at.filter(|_| state != State::Stalled || history.evidence.is_empty());
    let newest_item = history.evidence.iter().map(|item| item.at).chain(found).max();
    let updated = newest_item.or(roster.last_news(id)).unwrap_or(since);
    let bell = count_bell(record, history, &folded, inputs);

    let is_closed = record.is_closed(now);
    let is_old_news = || {
        state == State::Exited
            || is_closed && state == State::Error
            || has_successor(record, roster.registry())
    };
    let dismissed = life != Life::Alive && history.dismissed >= Some(since);
    let hidden = dismissed
        || life != Life::Alive && cx.age(updated) > cx.settings.forget
        || record.origin == Origin::Found && life == Life::Alive && view.is_none()
        || record.has_lapsed() && is_old_news()
        || roster.is_superseded(id);
    let snoozed = history.snoozed_until(now);
    // Silence from before the work began is no cause for worry.
    let worrying = folded.worrying && cx.age(since) >= cx.settings.silence;
    let attention = Attention::of(state, bell, worrying).filter(|_| snoozed.is_none());
    let needy_since = attention.map(|attention| match attention {
        Attention::Bell => history.bell.first().unwrap_or(since),
        Attention::Silent => watched.map_or(since, |watched| watched.activity.output),
        _ => since,
    });
    let (status, source) = (roster.status(id), roster.orch_record(id));
    let pane = record.pane.as_ref().filter(|_| life == Life::Alive || watched.is_some());
    let subject = || native::of(record.kind()?).subject_in(&watched?.pane.title).map(text::summary);
    let asking = request::evidence(&history.evidence, requests);
    // The monitor may run on, for another server or host, after `stop` in this one.
    let is_stopped = pane.is_some() && cx.access == Access::Monitor;
    let is_unwatched = view.map_or(is_stopped, |view| view.fault.is_some());
    let usage = seen.usage(record);
    let folder = record.place.as_ref().map(|place| &place.folder);
    let shown = newest(&history.evidence, |item| {
        item.is_seen() && item.says == Says::Asking && state == State::Waiting
    });
    let row = Row {
        id,
        name: record.name.clone(),
        kind: record.kind().map(String::from),
        title: source.and_then(|source| source.task.clone()).or_else(subject),
        state,
        reason: assessment.reason,
        basis: assessment.basis,
        request: request::id(&asking, id, since),
        message: assessment.message.clone(),
        since: whole_seconds(since),
        updated: whole_seconds(updated),
        progress: [status, roster.phase(record)]
            .into_iter()
            .find_map(|said| said?.progress.clone()),
        bell,
        silent: folded.silent,
        stale: folded.stale || life == Life::Alive && is_unwatched,
        unread: mailboxes.entries(id).len(),
        server: pane.map(|pane| pane.socket.to_string_lossy().into_owned()),
        pane: pane.map(|pane| pane.id),
        window: watched.map(|watched| watched.pane.window),
        location: watched.map(|watched| watched.pane.location()),
        project: record.project().map(|project| project.to_string_lossy().into_owned()),
        role: record.role.clone().or_else(|| status?.role.clone()),
        orchestrator: lead.cloned(),
        attention: attention.filter(|_| !hidden && !is_closed && state != State::Exited),
        stalls_at: folded.stalls_at.map(whole_seconds),
        word: status.and_then(|status| status.word.clone()).or_else(|| Some(source?.word.clone())),
        findings: status.and_then(|status| status.findings),
        quality: status.and_then(|status| status.quality).map(Into::into),
        options: shown.map(|item| item.options.clone()).filter(|labels| !labels.is_empty()),
        context: usage.context(),
        cost: usage.cost.map(Into::into),
        resets_at: usage.resets_at.filter(|&at| {
            assessment.reason == Some(Reason::RateLimit) && at >= whole_seconds(since)
        }),
        folder: folder.map(|folder| folder.to_string_lossy().into_owned()),
        branch: folder.and_then(|folder| seen.branches.of(folder)).map(String::from),
        conversation: seen.conversation_of(record).map(text::summary),
        model: usage.model.as_deref().map(text::summary),
        host: None,
    };
    Agent {
        row,
        hidden,
        since,
        needy_since,
        snoozed,
        held: None,
        has_hooks: record.is_present() && seen.events.of(record).is_some(),
        server: pane.map(|pane| pane.server),
        settled,
        delivered: mailboxes.delivered(id),
        prompted: newest(&history.evidence, Evidence::is_prompt).map(|item| item.at),
        rang: history.bell.last(),
        ended: record.ended().filter(|_| !is_in_doubt),
        created: record.created,
        takes: shown.and_then(|item| item.takes),
        dismissed,
        place: record.place.clone(),
        finished: history.finished,
        requests: requests.len(),
        asking,
    }
}

/// Folds its evidence. A death in mid-turn is in doubt until tmux has said whether its pane was
/// closed on it, and is no longer an error once its pane has gone.
fn assess(record: &Record, history: &History, inputs: Inputs) -> (Folded, bool) {
    let (facts, limits, now) =
        (facts(record, history, inputs), inputs.cx.settings.limits(), inputs.cx.now);
    let mut folded = fold::fold(facts, limits, now);
    if folded.assessment.reason == Some(Reason::Crashed) {
        let was_killed = record.ending == Some(Ending::Killed);
        if record.awaits_pane_end(now) && !was_killed {
            return (fold::fold(Facts { life: Life::Unseen, ..facts }, limits, now), true);
        }
        // Behind another program, a quit cannot be told from a crash or a lost connection.
        if was_killed || record.cli.as_ref().is_some_and(|cli| cli.behind.is_some()) {
            (folded.assessment.state, folded.assessment.reason) = (State::Exited, None);
        } else if record.is_closed(now) {
            folded.assessment.state = State::Exited;
            folded.assessment.reason.take_if(|_| record.pane_end == Some(PaneEnd::Killed));
        }
    }
    (folded, false)
}

fn show_restoring(assessment: &mut Assessment, record: &Record, lifecycle: &Lifecycle) {
    let has_context = record.cli.is_none() || record.conversation().is_some();
    let is_plain =
        matches!(assessment.state, State::Idle | State::Working | State::Done | State::Unknown);
    if is_plain && lifecycle.is_restoring() && has_context && record.is_present() {
        let basis = if record.cli.is_some() { assessment.basis } else { Basis::Mail };
        *assessment = Assessment::new(State::Restoring, basis, lifecycle.since);
    }
}

/// Counts the end of a turn as a bell, and clears the bell of an agent that was attended to.
fn count_bell(record: &Record, history: &mut History, folded: &Folded, inputs: Inputs) -> u32 {
    let Inputs { cx, seen, mailboxes, sent, .. } = inputs;
    // Before the end of its turn is counted, since one round may find both.
    if let Some(prompt) = newest(&history.evidence, |item| item.is_prompt() && !item.by_mail) {
        history.bell.see(prompt.at);
    }
    let finished = history.finished;
    if history.note_rest(&folded.assessment, cx.now) {
        match sent.lifecycles.get(&record.id).filter(|_| record.lifecycle) {
            // RESTORE and DISTILL are no work that anyone waits for.
            Some(own) if own.last_work(&history.evidence) < own.since => {
                history.finished = finished
            }
            _ => history.bell.moment(history.finished.unwrap_or(cx.now)),
        }
    }
    // With no pane to look at, reading its signal is as near as anyone can get.
    let was_read =
        |notice: &Notice| notice.posted && !mailboxes.is_open(notice.mailbox, notice.message);
    let is_attended = match seen.pane_of(record) {
        Some(_) => seen.is_in_view(record),
        None => {
            record.life() != Life::Alive
                && history.bell.count() > 0
                && sent.notices.get(&record.id).is_some_and(was_read)
        }
    };
    if is_attended {
        history.bell.watch(&folded.requests, cx.now);
    }
    history.bell.count() + history.bell.unseen(&folded.requests)
}

/// Whether an agent has dealt with all that belfry has given it, or never will.
fn is_settled(
    record: &Record,
    history: &History,
    reason: Option<Reason>,
    Inputs { cx, mailboxes, .. }: Inputs,
) -> bool {
    let Some(Mailbox { entries, recent, .. }) = mailboxes.get(record.id) else { return true };
    if entries.iter().any(|entry| entry.is_new_work(reason, recent.delivered)) {
        return false;
    }
    let mut given = if record.cli.is_some() { recent.delivered } else { recent.work };
    if let Some(spawned) = recent.spawned.filter(|_| record.cli.is_some() && record.is_present()) {
        let has_begun = history.prompted.max(last_work(&history.evidence)) > Some(spawned);
        if !has_begun && cx.age(spawned) < FIRST_PROMPT {
            return false;
        }
        given = given.max(history.prompted);
    }
    let given = given.filter(|&at| Some(at) >= record.started() && record.ended().is_none());
    given.is_none_or(|at| {
        has_rested(&history.evidence, at) || cleared(record, history, cx) > Some(at)
    })
}

/// When its conversation began, and so any turn in the last one ended. Where a prompt opens a
/// conversation that says nothing, since the prompt may be the very mail in question.
pub fn cleared(record: &Record, history: &History, cx: &RoundContext) -> Option<Time> {
    let opened = newest(&history.evidence, |item| item.says == Says::Opened)?;
    (!cx.profiles.of(record)?.hooks.starts_with_prompt).then_some(opened.at)
}

/// Whether another agent has since started in its pane.
fn has_successor(record: &Record, registry: &Registry) -> bool {
    let pane = |record: &Record| record.pane.as_ref().map(PaneRef::key);
    let mut later = registry.agents.iter().filter(|other| other.created > record.created);
    pane(record).is_some() && later.any(|other| pane(other) == pane(record))
}

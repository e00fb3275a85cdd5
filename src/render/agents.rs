//! Agents as text: the fleet as a table, and one agent with its evidence.

use std::io::{self, Write};
use std::path::Path;

use anstyle::Style;
use chrono::Local;
use serde::Serialize;

use super::segment::Item;
use super::table::{Cell, Table, Terminal};
use crate::model::time::short;
use crate::model::{
    Basis, ContextUse, Evidence, Reason, Row, Says, State, Time, age, text, whole_seconds,
};

/// A piece of evidence as `show` prints it.
#[derive(Debug, Serialize)]
pub struct EvidenceRow {
    pub basis: Basis,
    pub at: Time,
    pub says: String,
    pub reason: Option<Reason>,
    pub text: Option<String>,
    pub subagent: Option<String>,
}

impl EvidenceRow {
    /// All evidence, newest first; and the process or the output, where the state rests on that.
    pub fn all(row: &Row, evidence: &[Evidence]) -> Vec<Self> {
        let of_evidence = |item: &Evidence| Self {
            basis: item.basis,
            at: whole_seconds(item.at),
            says: match item.says {
                Says::Declared(state) => format!("declared {state}"),
                Says::Prompted => "given work".into(),
                Says::Resting => "at rest".into(),
                Says::Opened => "began a conversation".into(),
                Says::Working => "at work".into(),
                Says::Asking => "asked for a person".into(),
                Says::Answered => "has no request open".into(),
                Says::Finished => "finished a turn".into(),
                Says::Failed => "failed".into(),
                Says::Closed => "ended the conversation".into(),
            },
            reason: item.reason,
            text: item.text.clone(),
            subagent: item.subagent.clone(),
        };
        let mut evidence: Vec<_> = evidence.iter().collect();
        evidence.sort_by_key(|item| std::cmp::Reverse(item.at));
        let says = match (row.basis, row.state) {
            _ if evidence.iter().any(|item| item.basis == row.basis) => None,
            (Basis::Activity, State::Working) => Some("its pane is printing, so this is a guess"),
            (Basis::Activity, _) => Some("its pane has rung or gone quiet, so this is a guess"),
            (Basis::Screen, _) => Some("no rule recognises its screen"),
            (_, State::Unknown) => Some("nothing says what it is doing"),
            (Basis::Process, _) => Some("its process has ended"),
            _ => row.host.is_some().then_some("its host says so"),
        };
        let own = says.map(|says| Self {
            basis: row.basis,
            at: row.updated,
            says: says.into(),
            reason: None,
            text: None,
            subagent: None,
        });
        own.into_iter().chain(evidence.into_iter().map(of_evidence)).collect()
    }
}

pub fn colour(state: State) -> Style {
    Item::of_state(state).unwrap_or(Item::Offline).colour()
}

/// `waiting (approval)`, or `idle (guess)` where activity is all there is.
pub fn state(row: &Row) -> String {
    match row.reason {
        Some(reason) => format!("{} ({reason})", row.state),
        None if row.basis == Basis::Activity => format!("{} (guess)", row.state),
        None => row.state.to_string(),
    }
}

pub fn marks(row: &Row) -> String {
    let marks = [
        (row.bell == 1).then(|| "BELL".into()),
        (row.bell > 1).then(|| format!("BELL×{}", row.bell)),
        row.shows_silent().then(|| "SILENT".into()),
        row.context.filter(|context| context.is_nearly_full()).map(|_| "FULL".into()),
        row.stale.then(|| "stale".into()),
        (row.unread > 0).then(|| format!("{} unread", row.unread)),
    ];
    marks.into_iter().flatten().collect::<Vec<String>>().join(" ")
}

/// What it is doing, in its own words.
pub fn doing(row: &Row) -> String {
    let unmapped = row.word.as_ref().filter(|_| row.state == State::Unknown);
    let resets =
        row.resets_at.map(|at| format!("resets {}", at.with_timezone(&Local).format("%a %R")));
    let parts = [
        resets.as_ref(),
        row.progress.as_ref(),
        row.message.as_ref().or(unmapped).or(row.title.as_ref()),
    ];
    parts.into_iter().flatten().cloned().collect::<Vec<_>>().join(": ")
}

/// What a researcher's status file says that it has found.
pub fn results(row: &Row) -> String {
    let findings = row.findings.map(|count| format!("findings {count}"));
    let quality = row.quality.map(|score| format!("quality {score}"));
    findings.into_iter().chain(quality).collect::<Vec<_>>().join(" · ")
}

/// How full its context is, or where its CLI states no limit, how many tokens are in it.
pub fn context(row: &Row) -> String {
    let shown = |context: ContextUse| {
        context.percent().map_or_else(|| tokens(context.used), |percent| format!("{percent}%"))
    };
    row.context.map(shown).unwrap_or_default()
}

pub fn context_colour(row: &Row) -> Style {
    if row.context.is_some_and(ContextUse::is_nearly_full) {
        Item::Waiting.colour()
    } else {
        Style::new().dimmed()
    }
}

/// `MODEL · 84k of 200k tokens · $1.20`.
pub fn usage(row: &Row) -> String {
    let context = row.context.map(|ContextUse { used, limit }| {
        let of = limit.map(|limit| format!(" of {}", tokens(limit))).unwrap_or_default();
        format!("{}{of} tokens", tokens(used))
    });
    [row.model.clone(), context, row.cost.map(|cost| format!("${cost:.2}"))]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ")
}

fn tokens(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{}k", count / 1000) }
}

pub fn project_name(row: &Row) -> String {
    let name = row.project.as_deref().and_then(|project| Path::new(project).file_name());
    name.unwrap_or_default().to_string_lossy().into_owned()
}

pub fn write_table(
    out: &mut impl Write,
    rows: &[&Row],
    terminal: Terminal,
    now: Time,
) -> io::Result<()> {
    let mut table =
        Table::new(["NAME", "STATE", "FOR", "MARKS", "CONTEXT", "WHERE", "PROJECT", "DOING"])
            .optional(&["PROJECT", "WHERE", "CONTEXT"]);
    for row in rows {
        table.add([
            row.name.as_str().into(),
            Cell::styled(state(row), colour(row.state)),
            short(age(row.since, now)).into(),
            Cell::styled(marks(row), Style::new().bold()),
            Cell::styled(context(row), context_colour(row)),
            row.location.as_deref().unwrap_or_default().into(),
            project_name(row).into(),
            doing(row).into(),
        ]);
    }
    table.write(out, terminal)
}

pub fn write_one(
    out: &mut impl Write,
    row: &Row,
    evidence: &[EvidenceRow],
    now: Time,
) -> io::Result<()> {
    let pane =
        row.pane.map(|pane| format!("{pane} {}", row.location.as_deref().unwrap_or_default()));
    let facts = [
        ("name", Some(row.name.to_string())),
        (
            "state",
            Some(format!("{} for {}, by {}", state(row), short(age(row.since, now)), row.basis)),
        ),
        ("its word", row.word.clone()),
        ("marks", Some(marks(row))),
        ("message", row.message.clone()),
        ("request", row.request.clone()),
        ("options", row.options.as_ref().map(|labels| labels.join(" | "))),
        ("resets at", row.resets_at.map(|at| at.with_timezone(&Local).format("%F %T").to_string())),
        ("usage", Some(usage(row))),
        ("progress", row.progress.clone()),
        ("results", Some(results(row))),
        ("stalls in", row.stalls_at.map(|at| short(age(now, at)))),
        ("kind", row.kind.clone()),
        ("title", row.title.clone()),
        ("role", row.role.clone()),
        ("orchestrator", row.orchestrator.as_ref().map(ToString::to_string)),
        ("pane", pane),
        ("server", row.server.clone()),
        ("project", row.project.clone()),
        ("folder", row.folder.clone().filter(|_| row.folder != row.project)),
        ("branch", row.branch.clone()),
        ("conversation", row.conversation.clone()),
    ];
    for (label, value) in facts {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            writeln!(out, "{label:<13} {}", text::one_line(&value))?;
        }
    }
    writeln!(out, "\nevidence, newest first")?;
    for EvidenceRow { basis, at, says, reason, text, subagent } in evidence {
        let says = if subagent.is_some() { format!("a subagent: {says}") } else { says.clone() };
        let reason = text::aside(*reason);
        let text =
            text.as_ref().map(|text| format!(": {}", text::one_line(text))).unwrap_or_default();
        writeln!(out, "{:>5} ago  {basis:<11}  {says}{reason}{text}", short(age(*at, now)))?;
    }
    Ok(())
}

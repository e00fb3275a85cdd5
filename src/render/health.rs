//! A team's health as a table for a terminal, and as Markdown for a report.

use std::collections::HashSet;
use std::io::{self, Write};
use std::time::Duration;

use super::agents::{self, colour};
use super::table::{Cell, Table, Terminal};
use crate::model::health::Next;
use crate::model::time::short;
use crate::model::{Awaits, Health, Row, Time, age, text};

const HEADINGS: [&str; 8] =
    ["Agent", "State", "Age", "Role", "Findings", "Quality", "Project", "Progress"];

pub fn write_table(
    out: &mut impl Write,
    health: &Health,
    rows: &[&Row],
    terminal: Terminal,
    now: Time,
) -> io::Result<()> {
    if !rows.is_empty() {
        let headings = HEADINGS.map(str::to_uppercase);
        let mut table = Table::new(headings.each_ref().map(String::as_str));
        for (row, texts) in rows.iter().zip(lines(rows, now)) {
            let mut cells = texts.each_ref().map(Cell::from);
            cells[1] = Cell::styled(&texts[1], colour(row.state));
            table.add(cells);
        }
        table.write(out, terminal)?;
        writeln!(out)?;
    }
    totals(health).try_for_each(|(label, text)| writeln!(out, "{:<9} {text}", label.to_lowercase()))
}

/// The warnings are part of it, as whoever reads a report does not see standard error.
pub fn write_markdown(
    out: &mut impl Write,
    health: &Health,
    rows: &[&Row],
    warnings: &[String],
    now: Time,
) -> io::Result<()> {
    writeln!(out, "## Agent health\n")?;
    let warnings = warnings.iter().map(|warning| ("Warning", warning.clone()));
    for (label, text) in totals(health).chain(warnings) {
        writeln!(out, "- **{label}:** {}", escape(&text))?;
    }
    if rows.is_empty() {
        return Ok(());
    }
    let lines = lines(rows, now);
    let is_used = |&column: &usize| lines.iter().any(|line| !line[column].is_empty());
    let columns: Vec<_> = (0..HEADINGS.len()).filter(is_used).collect();
    writeln!(out)?;
    let head = [HEADINGS, ["---"; HEADINGS.len()]].map(|line| line.map(String::from));
    for line in head.iter().chain(&lines) {
        let cells: Vec<_> = columns.iter().map(|&column| escape(&line[column])).collect();
        writeln!(out, "| {} |", cells.join(" | "))?;
    }
    Ok(())
}

fn lines(rows: &[&Row], now: Time) -> Vec<[String; HEADINGS.len()]> {
    let spans_projects = rows.iter().map(|row| &row.project).collect::<HashSet<_>>().len() > 1;
    let line = |row: &&Row| {
        [
            row.name.to_string(),
            agents::state(row),
            short(age(row.updated, now)) + if row.stale { " (stale)" } else { "" },
            row.role.clone().unwrap_or_default(),
            row.findings.map(|count| count.to_string()).unwrap_or_default(),
            row.quality.map(|score| score.to_string()).unwrap_or_default(),
            if spans_projects { agents::project_name(row) } else { String::new() },
            agents::doing(row),
        ]
    };
    rows.iter().map(line).collect()
}

fn totals(health: &Health) -> impl Iterator<Item = (&'static str, String)> {
    let Health { verdict, total, done, errors, stalled, .. } = *health;
    let causes = [(errors, "failed"), (stalled, "stalled")].into_iter().filter(|(n, _)| *n > 0);
    let causes: Vec<_> = causes.map(|(count, what)| format!("{count} {what}")).collect();
    let verdict = match (total, causes.is_empty()) {
        (0, _) => format!("{verdict}: no agents"),
        (_, true) => verdict.to_string(),
        (_, false) => format!("{verdict}: {}", causes.join(", ")),
    };
    let percent = (done * 100).checked_div(total);
    let totals = [
        ("Verdict", Some(verdict)),
        ("Progress", percent.map(|percent| format!("{done}/{total} done ({percent}%)"))),
        ("Findings", health.findings.map(|count| count.to_string())),
        ("Quality", health.quality.map(|mean| format!("{mean} on average"))),
        ("Next", health.next.as_ref().map(next)),
    ];
    totals.into_iter().filter_map(|(label, text)| Some((label, text?)))
}

fn next(Next { agent, awaits, seconds_left, .. }: &Next) -> String {
    match (awaits, seconds_left.map(Duration::from_secs)) {
        (Awaits::Update, Some(left)) => {
            format!("an update from {agent}, which stalls in {}", short(left))
        }
        (Awaits::Update, None) => format!("an update from {agent}"),
        (Awaits::Person, _) => format!("a person's answer to {agent}"),
        (Awaits::Work, _) => format!("work for {agent}, which is idle"),
    }
}

/// An agent's text stays text: it cannot end a cell, or become a link, an image or HTML.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text::one_line(text).chars() {
        escaped.extend("\\`*_[]<>|&~$".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

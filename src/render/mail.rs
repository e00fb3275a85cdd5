//! Mail as text.

use std::io::{self, Write};

use super::table::{Table, Terminal};
use crate::model::time::short;
use crate::model::{MailRow, MessageId, Time, age, text};

/// A whole message. Only its heading starts a line, so a body cannot pose as another message.
pub fn letter(row: &MailRow) -> String {
    let body = text::printable(&row.body).replace(['\n', '\u{2028}', '\u{2029}'], "\n  | ");
    let facts = [
        row.id.map(|id| format!("id {id}")),
        row.via.as_ref().map(|via| format!("sent by {via} under that name")),
        row.reply_to.map(|id| format!("in reply to {id}")),
        row.note.as_deref().map(text::one_line),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let heading = text::one_line(&row.heading());
    if facts.is_empty() {
        format!("{heading} {body}\n")
    } else {
        format!("{heading} {body}\n  ({facts})\n")
    }
}

/// What became of a message: `01JH… to lead: queued (why)`.
pub fn receipt(row: &MailRow) -> String {
    let id = row.id.map(|id| id.to_string()).unwrap_or_default();
    let state = row.state.map_or("not sent", |state| state.as_str());
    let why = text::aside(row.held.as_deref().map(text::one_line));
    format!("{id} to {}: {state}{why}", row.to)
}

pub fn write_table(
    out: &mut impl Write,
    rows: impl Iterator<Item = MailRow>,
    terminal: Terminal,
    now: Time,
) -> io::Result<()> {
    let mut table = Table::new(["ID", "STATE", "AGE", "ROUTE", "HELD", "TEXT"]).optional(&["HELD"]);
    for row in rows {
        table.add([
            row.id.map(MessageId::short).unwrap_or_default().into(),
            row.state.map_or("", |state| state.as_str()).into(),
            row.sent.map(|sent| short(age(sent, now))).unwrap_or_default().into(),
            text::cut(
                row.heading().replace(" @", " ").trim_start_matches('@').trim_end_matches(':'),
                terminal.columns.map_or(usize::MAX, |columns| columns / 3),
            )
            .into(),
            row.held.as_deref().unwrap_or_default().into(),
            text::summary(&row.body).into(),
        ]);
    }
    table.write(out, terminal)
}

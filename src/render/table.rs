//! Plain tables that fit the terminal, in colour only where it is wanted.

use std::io::{self, IsTerminal, Write};

use anstyle::Style;

use crate::model::text;
use crate::os;

const GAP: usize = 2;
/// No column is squeezed below this.
const MIN_WIDTH: usize = 10;
/// The least of a sentence that is worth reading.
const READABLE: usize = 20;

/// What standard output can show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    /// `None` for a pipe or a file, where nothing is cut.
    pub columns: Option<usize>,
    pub colour: bool,
}

impl Terminal {
    pub fn of_stdout() -> Self {
        let stdout = io::stdout();
        let columns =
            rustix::termios::tcgetwinsize(&stdout).ok().map(|size| usize::from(size.ws_col));
        let dumb = os::env("TERM").is_none_or(|term| term == "dumb");
        let colour = stdout.is_terminal() && os::env("NO_COLOR").is_none() && !dumb;
        Self { columns: columns.filter(|&columns| columns > 0), colour }
    }
}

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(text: impl AsRef<str>, style: Style) -> Self {
        Self { text: text::one_line(text.as_ref()), style }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::new())
    }
}

/// Columns come in order of importance: on a narrow terminal the last ones give way first.
pub struct Table<const N: usize> {
    rows: Vec<[Cell; N]>,
    optional: &'static [&'static str],
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N]) -> Self {
        let headings = headings.map(|heading| Cell::styled(heading, Style::new().bold()));
        Self { rows: vec![headings], optional: &[] }
    }

    /// Names columns to leave out, in turn, to keep the last one readable.
    pub fn optional(self, optional: &'static [&'static str]) -> Self {
        Self { optional, ..self }
    }

    pub fn add(&mut self, row: [Cell; N]) {
        self.rows.push(row);
    }

    pub fn write(&self, out: &mut impl Write, terminal: Terminal) -> io::Result<()> {
        let widths = self.widths(terminal.columns.unwrap_or(usize::MAX));
        for row in &self.rows {
            let mut line = String::new();
            let mut padding = 0;
            for (cell, &width) in row.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                let text = text::cut(&cell.text, width);
                if !text.is_empty() {
                    let style = if terminal.colour { cell.style } else { Style::new() };
                    line +=
                        &format!("{:1$}{style}{text}{style:#}", "", std::mem::take(&mut padding));
                }
                padding += width - text::width(&text) + GAP;
            }
            writeln!(out, "{line}")?;
        }
        Ok(())
    }

    /// Zero for a column that is left out, as one with nothing under its heading is.
    fn widths(&self, columns: usize) -> [usize; N] {
        let mut widths: [usize; N] = std::array::from_fn(|column| {
            let cells = || self.rows.iter().map(|row| text::width(&row[column].text));
            if cells().skip(1).all(|width| width == 0) { 0 } else { cells().max().unwrap_or(0) }
        });
        let excess = |widths: &[usize]| {
            let total: usize =
                widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum();
            total.saturating_sub(GAP).saturating_sub(columns)
        };
        let place = |heading: &&str| self.rows[0].iter().position(|cell| cell.text == *heading);
        for column in self.optional.iter().filter_map(place) {
            if excess(&widths) > widths[N - 1].saturating_sub(READABLE) {
                widths[column] = 0;
            }
        }
        // Squeeze the lesser half, then drop it, and only then cut what matters most.
        for (first, floor) in [(N / 2, MIN_WIDTH), (N / 2, 0), (0, MIN_WIDTH), (1, 0), (0, 0)] {
            for column in (first..N).rev() {
                let fitting =
                    widths[column].saturating_sub(excess(&widths)).max(floor.min(widths[column]));
                let useless = floor == 0 && column > 0 && fitting < widths[column];
                widths[column] = if useless { 0 } else { fitting };
            }
        }
        widths
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(columns: Option<usize>) -> String {
        let mut table = Table::new(["NAME", "STATE", "EMPTY", "DETAIL"]);
        table.add(
            ["builder", "working", "", "日本語のメッセージ \x1b[31m and more"].map(Cell::from),
        );
        let mut out = Vec::new();
        table.write(&mut out, Terminal { columns, colour: false }).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_pipe_gets_everything_but_empty_columns_and_escape_codes() {
        assert_eq!(
            drawn(None),
            "NAME     STATE    DETAIL\nbuilder  working  日本語のメッセージ [31m and more\n"
        );
    }

    #[test]
    fn a_spare_column_goes_before_the_last_is_cut_to_a_stub() {
        let mut table = Table::new(["NAME", "PROJECT", "DOING"]).optional(&["PROJECT"]);
        table.add(["api", "billing-service", "Bash: cargo publish --dry-run"].map(Cell::from));
        for (columns, row) in [
            (43, "api   billing-service  Bash: cargo publish…"),
            (42, "api   Bash: cargo publish --dry-run"),
        ] {
            let mut out = Vec::new();
            table.write(&mut out, Terminal { columns: Some(columns), colour: false }).unwrap();
            assert_eq!(String::from_utf8(out).unwrap().lines().nth(1), Some(row));
        }
    }

    #[test]
    fn no_line_is_wider_than_the_terminal() {
        for columns in 1..60 {
            assert!(
                drawn(Some(columns)).lines().all(|line| text::width(line) <= columns),
                "{columns}"
            );
        }
        assert_eq!(drawn(Some(20)), "NAME     STATE\nbuilder  working\n");
    }
}

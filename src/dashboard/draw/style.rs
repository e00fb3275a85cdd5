//! Styles, and the small widgets that every part of the frame uses.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Borders;
use ratatui::widgets::{Block, Padding, Widget};
use unicode_segmentation::UnicodeSegmentation;

use crate::dashboard::list::{Entry, List};
use crate::model::{State, text};
use crate::render::{Item, Theme, agents};

pub const ACCENT: Color = Color::Blue;
/// The selected row has foregrounds of its own too, so it reads on a light terminal.
pub const SELECTED: Color = Color::Indexed(237);
pub const ON_SELECTED: Color = Color::Indexed(255);

pub fn of_item(item: Item) -> Style {
    item.colour().into()
}

pub fn of_state(state: State) -> Style {
    agents::colour(state).into()
}

pub fn glyph(theme: &Theme, state: State) -> Span<'static> {
    cell(Item::of_state(state).map_or("", |item| theme.glyph(item)), 2, of_state(state))
}

/// Other people's text, in exactly so many columns.
pub fn cell(text: &str, columns: usize, style: Style) -> Span<'static> {
    let text = text::cut(&text::one_line(text::prefix(text, 2048)), columns);
    let padding = columns.saturating_sub(text::width(&text));
    Span::styled(text + &" ".repeat(padding), style)
}

pub fn lines<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        buffer.set_line(row.x, row.y, &line, row.width);
    }
}

/// Lines in the middle of an area that has nothing else to show.
pub fn centred(buffer: &mut Buffer, area: Rect, paragraphs: &[(&str, Style)]) {
    let columns = usize::from(area.width.saturating_sub(2)).min(60);
    let wrapped = |&(text, style): &(&str, Style)| {
        wrap(text, columns).into_iter().map(move |line| Line::styled(line, style))
    };
    let all: Vec<_> = paragraphs.iter().flat_map(wrapped).collect();
    let width = all.iter().map(Line::width).max().unwrap_or(0) as u16;
    let (x, y) =
        (area.width.saturating_sub(width) / 2, area.height.saturating_sub(all.len() as u16) / 3);
    lines(
        buffer,
        Rect::new(area.x + x, area.y + y, width, area.height - y).intersection(area),
        all,
    );
}

/// A list from row `top` on, in which each entry takes `height` lines, one or two.
pub fn list<K: Copy + PartialEq, T>(
    buffer: &mut Buffer,
    area: Rect,
    list: &List<K, T>,
    (top, height): (usize, usize),
    item: impl Fn(&T) -> [Line<'static>; 2],
) {
    let rows = list.entries()[top..].iter().map(|entry| match entry {
        Entry::Item(_, own) => item(own),
        Entry::Heading { title, note } => {
            let (heading, blank) = (heading(title, note, area.width.into()), Line::default());
            if height > 1 { [blank, heading] } else { [heading, blank] }
        }
    });
    lines(buffer, area, rows.flat_map(|row| row.into_iter().take(height)));
    if let Some(position) = list.position() {
        let first = position.saturating_sub(top) * height;
        (first..first + height).for_each(|row| select(buffer, area, row));
    }
    scrollbar(buffer, area, top, list.entries().len());
}

/// A heading in a list, ruled to the edge.
fn heading(title: &str, note: &str, columns: usize) -> Line<'static> {
    let title = text::cut(&text::one_line(title), columns.saturating_sub(8));
    let mut line = Line::from_iter([" ".into(), title.fg(ACCENT).bold(), format!(" {note}").dim()]);
    line.push_span("─".repeat(columns.saturating_sub(line.width() + 1)).dim());
    line
}

fn select(buffer: &mut Buffer, list: Rect, row: usize) {
    let Some(row) = list.rows().nth(row).filter(|row| !row.is_empty()) else { return };
    buffer[row.as_position()].set_symbol("▌").set_fg(ACCENT);
    for at in row.positions() {
        let cell = buffer[at].set_bg(SELECTED);
        cell.fg = match cell.fg {
            Color::Red => Color::Indexed(210),
            Color::Green => Color::Indexed(114),
            Color::Yellow => Color::Indexed(221),
            Color::Blue | Color::LightBlue => Color::Indexed(111),
            Color::Magenta => Color::Indexed(213),
            Color::Cyan => Color::Indexed(80),
            _ => ON_SELECTED,
        };
    }
}

/// Draws in an area's last column, if not all of the lines fit.
pub fn scrollbar(buffer: &mut Buffer, area: Rect, top: usize, total: usize) {
    let height = usize::from(area.height);
    if total <= height || area.is_empty() {
        return;
    }
    let length = (height * height / total).max(1);
    let start = (top * (height - length)).div_ceil(total - height);
    for row in area.rows().skip(start).take(length) {
        buffer[(area.right() - 1, row.y)]
            .set_symbol("┃")
            .set_style(Style::new().fg(ACCENT).not_dim());
    }
}

/// Lines inside a [`panel`], from line `top` on, which is kept within them.
pub fn scrolled(buffer: &mut Buffer, inner: Rect, all: Vec<Line>, top: &mut usize) {
    *top = (*top).min(all.len().saturating_sub(inner.height.into()));
    scrollbar(
        buffer,
        Rect { width: inner.width + 1, ..inner }.intersection(buffer.area),
        *top,
        all.len(),
    );
    lines(buffer, inner, all.into_iter().skip(*top));
}

/// Draws a rule with a title, and returns the area below it. A popup has a frame already.
pub fn panel(buffer: &mut Buffer, area: Rect, title: Line, note: &str, border: Style) -> Rect {
    let mut title = title.style(Style::reset());
    title.spans.insert(0, "─ ".fg(border.fg.unwrap_or(Color::Reset)).dim());
    title.push_span(" ");
    let note = format!(" {} ", text::one_line(note));
    let has_room = title.width() + text::width(&note) + 4 <= area.width.into();
    let mut block = Block::new().borders(Borders::TOP).border_style(border);
    if has_room && !note.trim().is_empty() {
        block = block.title(Line::from(note).right_aligned());
    }
    let block = block.title(title).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    block.render(area, buffer);
    inner
}

/// Breaks text at spaces, and a word that is too long wherever it must.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text::printable(text).replace('\t', "    ").split('\n') {
        let (mut line, mut used) = (String::new(), 0);
        for word in paragraph.split_inclusive(' ') {
            let width = text::width(word.trim_end());
            let mut breaks = width <= columns && used + width > columns;
            for grapheme in word.graphemes(true) {
                let width = text::width(grapheme);
                if used > 0 && grapheme != " " && (breaks || used + width > columns) {
                    lines.push(std::mem::take(&mut line).trim_end().to_owned());
                    used = 0;
                }
                line += grapheme;
                (used, breaks) = (used + width, false);
            }
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn text_breaks_at_spaces_and_keeps_its_own_lines() {
        assert_eq!(
            wrap("one two three\n\n  日本語です", 7),
            ["one two", "three", "", "  日本", "語です"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn wrapped_text_fits_and_loses_nothing(text in "(日|👩‍👩‍👧|[a-c \n]){0,80}", columns in 2..20usize) {
            let lines = wrap(&text, columns);
            prop_assert!(lines.iter().all(|line| text::width(line) <= columns));
            prop_assert_eq!(lines.concat().replace(' ', ""), text.replace([' ', '\n'], ""));
        }
    }
}

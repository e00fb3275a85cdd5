//! A long text, such as a reply or the recap.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::style;
use crate::dashboard::app::{App, Mode};
use crate::model::text;

pub fn draw(buffer: &mut Buffer, area: Rect, app: &mut App) {
    let Mode::Page { page, scroll } = &mut app.mode else { return };
    let inner = style::panel(
        buffer,
        area,
        text::one_line(&page.title).bold().into(),
        "",
        Style::new().dim(),
    );
    let paragraphs =
        page.lines.iter().flat_map(|(text, look)| text.split('\n').map(move |line| (line, *look)));
    let wrapped = |(line, look): (&str, anstyle::Style)| {
        // What is carried over keeps the indentation of its line.
        let indent =
            (line.len() - line.trim_start_matches(' ').len()).min(usize::from(inner.width) / 2);
        let parts = style::wrap(&line[indent..], usize::from(inner.width) - indent).into_iter();
        parts.map(move |part| Line::styled(format!("{:indent$}{part}", ""), look))
    };
    style::scrolled(buffer, inner, paragraphs.flat_map(wrapped).collect(), scroll);
}

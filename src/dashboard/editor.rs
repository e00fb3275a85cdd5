//! A line of text being typed, with a shell's editing keys.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use crate::model::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Editor {
    text: String,
    /// In bytes.
    cursor: usize,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn insert(&mut self, text: &str) {
        let text = text::printable(&text.replace("\r\n", "\n").replace('\r', "\n"));
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    pub fn press(&mut self, key: KeyEvent) {
        let (before, after) = self.text.split_at(self.cursor);
        let left = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let right = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let word = before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (key.code, control) {
            (KeyCode::Left, _) | (KeyCode::Char('b'), true) => self.cursor = left,
            (KeyCode::Right, _) | (KeyCode::Char('f'), true) => self.cursor = right,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.cursor = 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.cursor = self.text.len(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.delete(left, self.cursor),
            (KeyCode::Delete, _) | (KeyCode::Char('d'), true) => self.delete(self.cursor, right),
            (KeyCode::Char('w'), true) => self.delete(word, self.cursor),
            (KeyCode::Char('u'), true) => self.delete(0, self.cursor),
            (KeyCode::Char('k'), true) => self.delete(self.cursor, self.text.len()),
            (KeyCode::Char(c), false) if !key.modifiers.contains(KeyModifiers::ALT) => {
                self.insert(c.encode_utf8(&mut [0; 4]));
            }
            _ => {}
        }
    }

    /// The part around the cursor that fits, and the cursor's column in it.
    pub fn window(&self, columns: usize) -> (String, usize) {
        let (before, after) = self.text.split_at(self.cursor);
        let shown = |text: &str| text.replace('\n', "↵").replace('\t', " ");
        let mut used = 0;
        let fits = |grapheme: &String| {
            used += text::width(grapheme);
            used < columns
        };
        let tail: Vec<_> = before.graphemes(true).rev().map(shown).take_while(fits).collect();
        let before: String = tail.into_iter().rev().collect();
        let column = text::width(&before);
        (before + &shown(text::prefix(after, 1024)), column)
    }

    fn delete(&mut self, from: usize, to: usize) {
        self.text.replace_range(from..to, "");
        self.cursor = from;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editing_keeps_joined_emoji_whole_and_pasted_controls_out() {
        let mut editor = Editor::default();
        editor.insert("go 👩‍👩‍👧日");
        [KeyCode::Left, KeyCode::Backspace]
            .map(KeyEvent::from)
            .into_iter()
            .for_each(|k| editor.press(k));
        editor.insert("a\r\nb\x1b c");
        editor.press(KeyEvent::new(KeyCode::Char('w'), KeyModifiers::CONTROL));
        assert_eq!(editor.text(), "go a\nb 日");
        assert_eq!(editor.window(5), ("a↵b 日".into(), 4));
    }
}

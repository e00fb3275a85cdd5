//! Proves from two looks at an input box that a text has arrived in it.

use crate::model::dialog::letters;

/// So much of a text's end is not in a box by chance.
const ENOUGH: usize = 16;

/// What an input box holds, without its hints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Typed {
    pub text: String,
    /// The marks in it that each stand for a long paste.
    pub pastes: Vec<String>,
}

impl Typed {
    /// Whether this is `before` with `text` pasted into it.
    pub fn has_gained(&self, before: &Self, text: &str) -> bool {
        if self.pastes.len() > before.pastes.len()
            || self.pastes.last().is_some_and(|last| !before.pastes.contains(last))
        {
            return true;
        }
        // Agents wrap lines, expand tabs, take `!` for a mode and put `@` before a path.
        let has_letters = !letters(text).is_empty();
        let bare = |text: &str| match has_letters {
            true => letters(text),
            false => text.split_whitespace().collect(),
        };
        let last_line = text.lines().map(bare).rfind(|line| !line.is_empty()).unwrap_or_default();
        let (now, old, new) = (bare(&self.text), bare(&before.text), bare(text));
        if new.is_empty() || now == old {
            return false;
        }
        let is_whole = match old.is_empty() {
            // A command may be followed by a hint at its arguments.
            true => now == new || text.starts_with('/') && now.starts_with(&new),
            false => now.matches(&new).count() > old.matches(&new).count(),
        };
        // A box that has scrolled shows only the end.
        let is_end = (old.clone() + &new).ends_with(&now) && !old.contains(&now);
        is_whole || is_end && now.len() >= last_line.len().min(ENOUGH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_itself_or_its_end_is_proof() {
        let typed = |text: &str| Typed { text: text.into(), pastes: Vec::new() };
        for (before, text, now, is_proof) in [
            ("", "run it", "run\nit", true),
            ("", "?", "?", true),
            ("", "!ls", "ls", true),
            ("", "one\ntwo\nthe end", "two   ↑\nthe end", true),
            ("hi", "hi", "hihi", true),
            ("ab", "x", "axb", true),
            ("", "hi", "", false),
            ("", "hi", "this", false),
            ("", "touch x", "touch", false),
            ("", "touch x", "x", false),
            ("hi", "hi", "hi", false),
            ("say hi", "hi", "say hi again", false),
            ("say hi", "hi", "hi", false),
        ] {
            assert_eq!(typed(now).has_gained(&typed(before), text), is_proof, "{text} in {now}");
        }
    }
}

//! The fuzzy filter.

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use crate::model::Row;
use crate::render::agents;

/// A match in the name beats any match elsewhere.
const NAME_BONUS: u32 = 1000;

/// fzf's syntax: each word must match, and may be `'exact`, `^leading`, `trailing$` or `!absent`.
#[derive(Default)]
pub struct Search {
    /// Each word for labels, and the same for prose, in which scattered letters always match.
    words: Vec<(Atom, Atom)>,
    matcher: Matcher,
    buffer: Vec<char>,
}

impl Search {
    pub fn look_for(&mut self, filter: &str) {
        let (case, accents) = (CaseMatching::Smart, Normalization::Smart);
        let both = |atom: Atom| {
            let mut exact = atom.clone();
            if atom.kind == AtomKind::Fuzzy {
                exact.kind = AtomKind::Substring;
            }
            (atom, exact)
        };
        self.words = Pattern::parse(filter, case, accents).atoms.into_iter().map(both).collect();
    }

    /// The score and the matched letters of the name, if everything that is looked for is there.
    pub fn find(&mut self, name: &str, labels: &[&str], prose: &[&str]) -> Option<(u32, Vec<u32>)> {
        let Self { words, matcher, buffer } = self;
        let (mut total, mut matched) = (0, Vec::new());
        for (fuzzy, exact) in words.iter() {
            let in_name = fuzzy.indices(Utf32Str::new(name, buffer), matcher, &mut matched);
            let fields = labels.iter().map(|label| (fuzzy, label));
            let mut scores = (fields.chain(prose.iter().map(|text| (exact, text))))
                .map(|(atom, text)| atom.score(Utf32Str::new(text, buffer), matcher));
            total += match in_name {
                _ if fuzzy.negative => scores.try_fold(in_name?, |_, score| score)?.into(),
                Some(score) => NAME_BONUS + u32::from(score),
                None => scores.flatten().next()?.into(),
            };
        }
        Some((total, matched))
    }

    pub fn row(&mut self, row: &Row) -> Option<(u32, Vec<u32>)> {
        if self.words.is_empty() {
            return Some((0, Vec::new()));
        }
        let (project, kind) = (agents::project_name(row), row.kind.as_deref().unwrap_or_default());
        let (state, marks, doing) = (agents::state(row), agents::marks(row), agents::doing(row));
        let location = row.location.as_deref().unwrap_or_default();
        self.find(
            row.name.as_str(),
            &[&project, row.branch.as_deref().unwrap_or_default()],
            &[&state, &marks, kind, location, &doing],
        )
    }
}

//! Reads the options of a dialog, and the keys that choose among them.

use serde::Deserialize;

use super::answers::{Press, Way, first_way};
use super::capture::View;
use super::pattern::{Found, Pattern};
use crate::model::question::Takes;
use crate::model::{Choice, text};

/// One page of a dialog. A list of keys is `None` where the page offers no safe way to do that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// All that it shows.
    pub text: String,
    pub options: Vec<Choice>,
    /// No further page follows an answer.
    pub is_plan: bool,
    /// Chooses an option, or ticks one of several.
    pub pick: Option<Vec<Press>>,
    /// Goes on after ticking.
    pub next: Option<Vec<Press>>,
    /// Gives the free answer, and goes on.
    pub write: Option<Vec<Press>>,
    /// Leaves a last page that sums the answers up.
    pub submit: Option<Vec<Press>>,
    /// A wrapped line looks like an option, so only a hook can count them.
    pub needs_hook: bool,
}

impl Page {
    pub fn takes(&self) -> Option<Takes> {
        let has_text = self.write.is_some() && self.options.iter().any(|option| option.is_free);
        self.pick.as_ref().map(|_| if has_text { Takes::ChoiceOrText } else { Takes::Choice })
    }
}

/// The `[screen.choices]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChoiceRules {
    option: Vec<Pattern>,
    free: Option<Pattern>,
    pick: Vec<Way>,
    next: Vec<Way>,
    write: Vec<Way>,
    submit: Vec<Way>,
    needs_hook: bool,
}

impl ChoiceRules {
    /// Without `is_answerable`, only the options are read.
    pub fn read(&self, dialog: View<'_>, options: Option<View<'_>>, is_answerable: bool) -> Page {
        let choices = |pattern: &Pattern| -> Vec<_> {
            let found = pattern.matches(options.unwrap_or(dialog)).zip(1..);
            found.filter_map(|(found, place)| self.choice(&found, place)).collect()
        };
        let options =
            self.option.iter().map(choices).find(|all| !all.is_empty()).unwrap_or_default();
        let way = |ways| first_way(ways, dialog).filter(|_| is_answerable);
        Page {
            text: dialog.text.into(),
            is_plan: false,
            options,
            pick: way(&self.pick),
            next: way(&self.next),
            write: way(&self.write),
            submit: way(&self.submit),
            needs_hook: self.needs_hook,
        }
    }

    fn choice(&self, found: &Found<'_>, place: usize) -> Option<Choice> {
        let label = found.group("label")?;
        Some(Choice {
            number: found.group("number").map_or(Some(place), |number| number.text.parse().ok())?,
            label: text::summary(label.text),
            is_ticked: found.group("tick").map(|tick| tick.text != " "),
            is_selected: found.group("selected").is_some(),
            is_free: self.free.as_ref().is_some_and(|free| free.is_in(label)),
        })
    }
}

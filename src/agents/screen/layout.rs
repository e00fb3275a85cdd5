//! Finds the live parts of a screen: the input box or a dialog, and the newest entry above them.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, de};

use super::capture::{Capture, View};
use super::pattern::{Landmark, Pattern};
use super::style::Style;
use super::typed::Typed;
use crate::model::text;

/// A part of the screen that a rule can look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    // Smallest first, which is the order that conditions are tried in.
    Title,
    Footer,
    Options,
    Input,
    Entry,
    Dialog,
    Screen,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    #[serde(deserialize_with = "input_boxes")]
    input: Vec<Landmark>,
    placeholder: Option<Pattern>,
    pasted: Option<Pattern>,
    entry: Option<Landmark>,
    dialog: Option<Landmark>,
    dialog_top: Option<Landmark>,
    options: Option<Landmark>,
    cut: Option<Pattern>,
    sidebar: Option<Pattern>,
    ignore: Option<Pattern>,
    stray: Option<Pattern>,
}

fn input_boxes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Landmark>, D::Error> {
    let boxes = Vec::<Landmark>::deserialize(deserializer)?;
    if boxes.iter().all(|input| input.has_group("text")) {
        Ok(boxes)
    } else {
        Err(de::Error::custom("each pattern needs a group (?<text>...) around what is typed"))
    }
}

/// One screen, taken apart. It has an input box or a dialog or neither, never both.
pub struct Parts<'a> {
    title: View<'a>,
    screen: View<'a>,
    input: Option<View<'a>>,
    footer: Option<View<'a>>,
    entry: Option<View<'a>>,
    dialog: Option<View<'a>>,
    options: Option<View<'a>>,
    /// What the input box holds.
    pub text: Option<View<'a>>,
}

impl<'a> Parts<'a> {
    pub fn get(&self, region: Region) -> Option<View<'a>> {
        match region {
            Region::Title => Some(self.title),
            Region::Footer => self.footer,
            Region::Options => self.options,
            Region::Input => self.input,
            Region::Entry => self.entry,
            Region::Dialog => self.dialog,
            Region::Screen => Some(self.screen),
        }
    }

    /// The dialog above its options, or the input box above its footer.
    pub fn body(&self) -> Option<View<'a>> {
        let dialog = self.dialog.map(|dialog| dialog.above(self.options));
        dialog.or(self.input.map(|input| input.above(self.footer)))
    }
}

impl Layout {
    /// A sidebar shares its lines with the input box, where it would pass for a draft. A
    /// scroll bar would be in every pattern and message.
    pub fn without_sidebar<'a>(&self, screen: &'a Capture) -> Cow<'a, Capture> {
        let mut screen =
            match self.sidebar.as_ref().and_then(|mark| mark.find(screen.view().last_line())) {
                Some(mark) => Cow::Owned(screen.left_of(text::width(mark.before().text))),
                None => Cow::Borrowed(screen),
            };
        if let Some(stray) = self.stray.as_ref().and_then(|mark| mark.ranges(screen.view()).last())
        {
            screen.to_mut().blank(stray.start);
        }
        match &self.ignore {
            Some(pattern) => Cow::Owned(screen.without(pattern.ranges(screen.view()))),
            None => screen,
        }
    }

    pub fn divide<'a>(&self, screen: View<'a>, title: View<'a>) -> Parts<'a> {
        let input = self.input.iter().find_map(|input| input.lowest(screen));
        let group = |name| input.as_ref().and_then(|(_, found)| found.group(name));
        let top = input.as_ref().map(|&(top, _)| top);
        // Whatever stands above a live input box is conversation, however it looks.
        let dialog = if input.is_none() { self.dialog(screen) } else { None };
        Parts {
            title,
            screen,
            input: top.map(|top| screen.after(top)),
            footer: group("footer"),
            entry: top.and_then(|top| from_lowest(self.entry.as_ref()?, screen.before(top))),
            dialog,
            options: dialog.and_then(|dialog| from_lowest(self.options.as_ref()?, dialog)),
            text: group("text"),
        }
    }

    fn dialog<'a>(&self, screen: View<'a>) -> Option<View<'a>> {
        let (start, _) = self.dialog.as_ref()?.lowest(screen)?;
        let Some(top) = &self.dialog_top else { return Some(screen.after(start)) };
        // A dialog that is taller than the pane has lost its top.
        Some(screen.after(top.lowest(screen.through_line(start)).map_or(0, |(top, _)| top)))
    }

    /// Whether the dialog has left out some of what it asks about.
    pub fn is_cut(&self, parts: &Parts<'_>) -> bool {
        self.cut.as_ref().zip(parts.dialog).is_some_and(|(mark, dialog)| mark.is_in(dialog))
    }

    pub fn typed(&self, text: View<'_>) -> Typed {
        static PASTED: LazyLock<Pattern> =
            LazyLock::new(|| Pattern::fixed(r"\[(?:Pasted|Image)\s[^\]]*\]"));
        let pastes = self.pasted.as_ref().unwrap_or(&PASTED).all(text);
        let is_draft = self.is_draft(text);
        Typed { text: if is_draft { text.undimmed() } else { String::new() }, pastes }
    }

    /// Whether the text of the input box was put there by a person.
    pub fn is_draft(&self, text: View<'_>) -> bool {
        // A blank line beside any other is a typed line break, and the rest may be out of view.
        let lines = text.unframed();
        if lines.contains('\n') && lines.split('\n').any(str::is_empty) {
            return true;
        }
        let styles: Vec<Style> = text.styles().collect();
        let hint = match styles.as_slice() {
            [first, rest @ ..] if first.cursor && !rest.is_empty() => rest,
            all => all,
        };
        // Some themes draw all text in grey, so grey alone proves nothing.
        let known = self.placeholder.as_ref().is_some_and(|placeholder| placeholder.is_in(text));
        !hint.iter().all(|style| style.dim || (known && style.is_grey()))
    }
}

fn from_lowest<'a>(landmark: &Landmark, view: View<'a>) -> Option<View<'a>> {
    landmark.lowest(view).map(|(start, _)| view.after(start))
}

//! Turns a series of screens into evidence.

use crate::agents::{Prompt, Reading};
use crate::model::fold::LastCapture;
use crate::model::{Evidence, Reason, Says, State, Time};

#[derive(Default)]
pub struct Screens {
    pub last_capture: Option<LastCapture>,
    current: Option<Evidence>,
    answered: Option<Evidence>,
    prompted: Option<Evidence>,
    /// The last screen was not recognised. One such may be a redraw caught half way.
    is_unrecognised: bool,
    /// When it was last seen on its home screen, outside any conversation, if it still is.
    pub at_home: Option<Time>,
}

impl Screens {
    pub fn take(&mut self, reading: &Reading, drawn: Time, captured: Time) {
        let (is_first, draft) = (self.last_capture.is_none(), reading.prompt == Prompt::Draft);
        let unchanged = self.last_capture.filter(|last| last.drawn == drawn);
        let drawn_by = unchanged.map_or(captured, |last| last.drawn_by);
        let capture =
            LastCapture { drawn, drawn_by, captured, draft, is_frank: reading.shows_all_work };
        let says = match reading.state {
            State::Working => Says::Working,
            State::Waiting => Says::Asking,
            State::Idle => Says::Resting,
            State::Error => Says::Failed,
            _ => {
                let is_sure = is_first || reading.prompt != Prompt::None;
                if std::mem::replace(&mut self.is_unrecognised, true) || is_sure {
                    (self.current, self.last_capture) = (None, Some(capture));
                }
                return;
            }
        };
        (self.is_unrecognised, self.last_capture) = (false, Some(capture));
        // A menu can cover the home screen.
        if reading.reason != Some(Reason::Dialog) {
            self.at_home = (reading.rule.as_deref() == Some("home")).then_some(captured);
        }
        let at = if is_first { drawn } else { captured };
        let item = Evidence::new(at, reading.basis, says)
            .because(reading.reason)
            .saying(reading.message.as_deref());
        let options = reading
            .page
            .iter()
            .flat_map(|page| &page.options)
            .map(|option| option.label.clone())
            .collect();
        let takes = reading.page.as_ref().and_then(|page| page.takes());
        let item =
            Evidence { dialog: reading.dialog.clone().map(Box::new), options, takes, ..item };
        if says != Says::Asking {
            self.answered = Some(Evidence::new(drawn, reading.basis, Says::Answered));
        }
        let was_resting = self
            .current
            .as_ref()
            .is_none_or(|old| matches!(old.says, Says::Resting | Says::Failed));
        let is_work = says == Says::Working && reading.reason != Some(Reason::Compacting);
        if was_resting && (is_work || reading.reason == Some(Reason::Approval)) {
            // The prompt came before what it led to, or it would count as seeing that request.
            let before = drawn.min(at - chrono::TimeDelta::milliseconds(1));
            self.prompted = Some(Evidence::new(before, reading.basis, Says::Prompted));
        }
        let same = |old: &Evidence| {
            (old.says, old.reason, &old.dialog) == (says, item.reason, &item.dialog)
                && (says == Says::Working || old.text == item.text)
        };
        if !self.current.as_ref().is_some_and(same) {
            self.current = Some(item);
        } else if let Some(current) = &mut self.current {
            (current.options, current.takes) = (item.options, item.takes);
        }
    }

    /// Its state rests on a screen that has since been replaced by one that no rule knows.
    pub fn needs_second_look(&self) -> bool {
        self.is_unrecognised && self.current.is_some()
    }

    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.prompted.iter().chain(&self.answered).chain(&self.current)
    }
}

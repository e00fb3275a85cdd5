//! Turns in which an event does not mean what it usually does, and only the screen can tell.

use super::evidence::{Evidence, Says};
use super::fold::DRAW_LAG;
use super::state::{Basis, Reason};
use super::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TurnMode {
    /// A dialog that asks whether to carry out the plan may follow the end of the turn.
    pub plans: bool,
    /// A model answers requests for approval, and passes only some on to the person.
    pub has_reviewer: bool,
}

impl TurnMode {
    /// Counts such an event as work until a screen, last captured at this time, has settled it.
    pub fn await_screen(self, evidence: &mut [Evidence], captured: Time) {
        let shows_dialog = evidence.iter().any(|item| item.is_seen() && item.says == Says::Asking);
        for item in evidence {
            let is_request = (item.basis, item.reason) == (Basis::Hook, Some(Reason::Approval));
            // A turn that gave nothing but its plan has no reply, and its transcript says only rest.
            let is_end = item.says == Says::Finished
                || (item.basis, item.says, item.reason) == (Basis::Transcript, Says::Resting, None);
            if self.has_reviewer && is_request && !shows_dialog
                || self.plans && is_end && captured < item.at + DRAW_LAG
            {
                (item.says, item.reason) = (Says::Working, None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    #[test]
    fn a_planning_turn_ends_only_once_the_screen_could_show_its_dialog() {
        let says = |item: Evidence, captured| {
            let mut all = [item];
            TurnMode { plans: true, has_reviewer: false }.await_screen(&mut all, at(captured));
            all[0].says
        };
        let line = |says| Evidence::new(at(5), Basis::Transcript, says);
        for end in [Says::Finished, Says::Resting] {
            assert_eq!(says(line(end), 5), Says::Working);
            assert_eq!(says(line(end), 6), end);
        }
        assert_eq!(says(line(Says::Resting).because(Reason::Interrupted), 5), Says::Resting);
    }
}

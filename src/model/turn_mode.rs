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
            if self.has_reviewer && is_request && !shows_dialog
                || self.plans && item.says == Says::Finished && captured < item.at + DRAW_LAG
            {
                (item.says, item.reason) = (Says::Working, None);
            }
        }
    }
}

//! Whether an agent has dealt with all that belfry has given it, which `wait` waits for.

use std::time::Duration;

use super::Fleet;
use crate::agents::payload::Cli;
use crate::model::clue::{Clue, Says};
use crate::model::fold::Life;
use crate::model::lifecycle::{has_rested, last_work};
use crate::model::registry::Record;
use crate::model::time::{Time, age};
use crate::model::track::Track;
use crate::store::mailbox::Slip;

/// An agent CLI looks idle until it submits the prompt on its command line, which Codex has taken
/// 18 seconds to do on a busy machine. If it has not done so by now, that was no prompt.
const FIRST_PROMPT: Duration = Duration::from_secs(60);

impl Fleet {
    pub(super) fn is_settled(&self, record: &Record, track: &Track, now: Time) -> bool {
        let Some(mailbox) = self.mailboxes.get(&record.id) else { return true };
        if mailbox.slips.iter().any(Slip::is_pressing) {
            return false;
        }
        let (intake, is_cli) = (&mailbox.intake, record.occupant.is_some());
        let mut given = if is_cli { intake.delivered } else { intake.work };
        if let Some(spawned) = intake.spawned.filter(|_| is_cli && record.is_present()) {
            let has_begun = track.prompted.max(last_work(&track.clues)) > Some(spawned);
            if !has_begun && age(spawned, now) < FIRST_PROMPT {
                return false;
            }
            given = given.max(track.prompted);
        }
        // The end of the turn was forgotten with its conversation.
        let cli = record.kind().and_then(|kind| kind.parse().ok());
        let was_cleared = |at| {
            let opens = |clue: &Clue| clue.says == Says::Opened && clue.at > at;
            !cli.is_some_and(Cli::opens_with_a_prompt) && track.clues.iter().any(opens)
        };
        given
            .filter(|&at| Some(at) >= record.started() && !matches!(record.life(), Life::Gone(_)))
            .is_none_or(|at| has_rested(&track.clues, at) || was_cleared(at))
    }
}

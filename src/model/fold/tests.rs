//! The rules of the fold, by example, and then what holds for any evidence.

mod examples;
mod properties;

use super::*;
use crate::model::time::at;

const LIMITS: Limits =
    Limits { silence: Duration::from_secs(30), stall: Duration::from_secs(1800) };

/// A live agent of which nothing is known but these clues.
fn alive(clues: &[Clue]) -> Evidence<'_> {
    Evidence {
        life: Life::Alive,
        clues,
        output: None,
        rang: None,
        grew: None,
        screen: None,
        prompted: None,
        waited: None,
    }
}

fn gone(clues: &[Clue]) -> Evidence<'_> {
    Evidence { life: Life::Gone(at(100)), ..alive(clues) }
}

/// The same, with a screen that last changed and was last captured at these times.
fn watched(clues: &[Clue], drawn: i64, captured: i64) -> Evidence<'_> {
    let screen = Sighting { drawn: at(drawn), captured: at(captured), draft: false };
    Evidence { screen: Some(screen), ..alive(clues) }
}

fn verdict(evidence: Evidence, now: i64) -> Verdict {
    fold(evidence, LIMITS, at(now))
}

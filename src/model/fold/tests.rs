//! The rules of the fold, by example, and then what holds for any evidence.

mod examples;
mod properties;

use super::*;
use crate::model::time::at;

const LIMITS: Limits =
    Limits { silence: Duration::from_secs(30), stall: Duration::from_secs(1800) };

/// A live agent of which nothing is known but this evidence.
fn alive(evidence: &[Evidence]) -> Facts<'_> {
    Facts {
        life: Life::Alive,
        evidence,
        output: None,
        rang: None,
        grew: None,
        screen: None,
        prompted: None,
        waited: None,
    }
}

fn gone(evidence: &[Evidence]) -> Facts<'_> {
    Facts { life: Life::Gone(at(100)), ..alive(evidence) }
}

/// The same, with a screen that last changed and was last captured at these times.
fn watched(evidence: &[Evidence], drawn: i64, captured: i64) -> Facts<'_> {
    let screen = LastCapture { drawn: at(drawn), captured: at(captured), ..LastCapture::default() };
    Facts { screen: Some(screen), ..alive(evidence) }
}

fn folded(facts: Facts, now: i64) -> Folded {
    fold(facts, LIMITS, at(now))
}

//! What the other owners know, as mail reads it.

use crate::fleet::context::RoundContext;
use crate::fleet::observe::{Observations, Observer};
use crate::fleet::roster::Roster;
use crate::fleet::status::Status;
use crate::model::Registry;

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub cx: &'a RoundContext,
    pub seen: &'a Observations,
    pub roster: &'a Roster,
    pub registry: &'a Registry,
    pub status: &'a Status,
}

impl<'a> Inputs<'a> {
    pub fn new(
        cx: &'a RoundContext,
        observer: &'a Observer,
        roster: &'a Roster,
        status: &'a Status,
    ) -> Self {
        Self { cx, seen: observer.seen(), roster, registry: roster.registry(), status }
    }
}

//! Everything that is known of the agents, brought up to date one round at a time.
//!
//! `round.rs` orders the steps. The work is done by four owners, each with its own state and each
//! using only those before it: `observe/`, `roster/`, `status/` and `mail/`.

mod context;
mod due;
mod far_rows;
mod faults;
mod mail;
mod mailboxes;
mod observe;
mod roster;
mod round;
mod status;
mod survey;
#[cfg(test)]
mod testing;

pub use self::context::{Access, RoundContext};
pub use self::due::Due;
pub use self::far_rows::with_own_mail;
pub use self::faults::Job;
pub use self::mail::Channel;
pub use self::observe::{Query, Response, ServerView, panes_to_capture};
pub use self::roster::{Names, give_back, pane_ref};
pub use self::round::Fleet;
pub use self::status::Transition;
pub use self::survey::survey;

//! States, evidence, the fold, envelopes and routing. Nothing here does I/O or reads a clock.

pub mod alert;
pub mod bell;
pub mod clue;
pub mod declaration;
pub mod envelope;
pub mod fold;
pub mod health;
pub mod id;
pub mod journal;
pub mod mail;
pub mod mark;
pub mod name;
pub mod registry;
pub mod round;
pub mod routing;
pub mod server;
pub mod snapshot;
pub mod state;
pub mod talk;
pub mod team;
pub mod text;
pub mod time;
pub mod track;
pub mod version;

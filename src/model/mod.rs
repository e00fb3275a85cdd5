//! States, evidence, the fold, envelopes and routing. Nothing here does I/O or reads a clock.

pub mod declaration;
pub mod envelope;
pub mod name;
pub mod state;
pub mod text;
pub mod time;

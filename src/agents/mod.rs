//! What belfry knows about each agent CLI.

pub mod kinds;
mod process;
pub mod screen;

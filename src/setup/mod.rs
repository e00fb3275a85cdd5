//! Wires belfry into tmux and the agents, takes it out again, and checks every link.

pub mod agent;
mod binary;
mod change;
pub mod doctor;
mod editor;
mod hooks;
mod plan;
mod receipt;
mod tmux_conf;

pub use self::plan::{Plan, Refusal, Step};

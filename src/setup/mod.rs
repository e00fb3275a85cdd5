//! Wires belfry into tmux and the agents, takes it out again, and checks every link.

mod account;
pub mod agent;
mod binary;
mod change;
pub mod doctor;
mod editor;
mod hooks;
mod json_list;
mod plan;
mod receipt;
mod tmux_conf;

pub use self::plan::{Plan, Refusal, Step};

//! What people and agents can ask belfry to do. The command line and the dashboard both call
//! these, with or without a monitor.

pub mod approval;
pub mod caller;
mod context;
pub mod declare;
pub mod delivery;
pub mod diff;
pub mod health;
pub mod hook;
pub mod hosts;
pub mod inbox;
pub mod interrupt;
pub mod jump;
pub mod kill;
pub mod ledger;
pub mod list;
pub mod log;
pub mod look;
pub mod marks;
pub mod messages;
mod places;
pub mod plugin;
pub mod question;
pub mod read;
pub mod recap;
mod receipts;
pub mod register;
mod reopen;
#[cfg(test)]
mod replay;
pub mod restart;
pub mod restore;
mod sandbox;
pub mod send;
mod shell;
pub mod spawn;
mod startup;
pub mod target;
pub mod typing;
pub mod wait;
pub mod worktree;

pub use self::context::Context;

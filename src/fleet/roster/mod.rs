//! Works out who is who: each agent's name, pane, process, conversation, files and orchestrator.

mod arrivals;
mod conversations;
mod declarations;
mod endings;
mod names;
mod orch_records;
mod owner;
mod remembered;
mod windows;

pub use self::names::{Names, give_back, pane_ref};
pub use self::owner::Roster;

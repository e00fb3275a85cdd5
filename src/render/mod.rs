//! What people see: the status-line segment, tables, the dashboard, and mail as text.

pub mod agents;
pub mod diff;
pub mod health;
pub mod hosts;
pub mod journal;
pub mod mail;
pub mod recap;
pub mod restore;
pub mod segment;
pub mod table;

pub use self::agents::EvidenceRow;
pub use self::segment::{Item, Theme};
pub use self::table::Terminal;

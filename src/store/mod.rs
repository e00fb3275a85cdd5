//! belfry's own files. They are the only channel between its processes.
//!
//! ```text
//! format          the version of this layout
//! registry.json   who the agents are          servers/    the tmux servers to watch
//! snapshot.json   the fleet as last seen      memory.json what the next look builds on
//! mail/           a folder for each mailbox   journal/    a file for each day
//! changes/        accepted, not yet applied   incoming/   the same, from sandboxes
//! batches/        the synced file behind the copies of mail for several recipients
//! status/         written by `report`         rejected/   files that could not be used
//! events/         the last hook events        talks/      a folder for each conversation
//! backups/        files as before `setup`     setup/      what `uninstall` needs
//! doorbell/       touched to wake the monitor segment.json the status line, ready to print
//! alerted.json    what has been alerted       jump.json   where `jump` last went
//! notices.json    what belfry has sent, and must not send again
//! recap.json      when the person last had a recap
//! resume.json     how to reopen each conversation   worktrees/  locks
//! hosts/          a folder for each host that is linked with this one
//! machine         whose processes these are   machines/   the folders of others with this home
//! pruned          when a command last pruned  unwatched   when a turn last had no monitor
//! ```

pub mod batch;
pub mod binding;
pub mod bounce;
pub mod change;
pub mod claimed;
pub mod clock;
pub mod derived;
pub mod doorbell;
pub mod entry;
pub mod events;
mod folder;
pub mod hosts;
pub mod journal;
mod json;
pub mod machine;
pub mod mailbox;
pub mod prune;
pub mod reader;
pub mod receipt;
pub mod recent_mail;
pub mod rejected;
pub mod servers;
#[cfg(test)]
mod tests;

pub use self::binding::{Binding, Once};
pub use self::change::{Change, Trust};
pub use self::claimed::ClaimedMail;
pub use self::doorbell::{Depth, Ring};
pub use self::entry::{QueueEntry, Stage};
pub use self::folder::Store;
pub use self::journal::Reader;
pub use self::reader::{Batch, Listener};
pub use self::servers::{Known, Launch};

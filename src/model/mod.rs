//! States, evidence, the fold, envelopes and routing. Nothing here does I/O or reads a clock.

pub mod alert;
pub mod bell;
pub mod check;
pub mod conversation;
pub mod declaration;
pub mod dialog;
pub mod envelope;
pub mod evidence;
pub mod fold;
pub mod frame;
pub mod health;
pub mod history;
pub mod id;
pub mod journal;
pub mod jump;
pub mod lifecycle;
pub mod mail;
pub mod mail_memory;
pub mod mark;
pub mod name;
pub mod recent_mail;
pub mod registry;
pub mod reply;
pub mod request;
pub mod routing;
pub mod server;
pub mod snapshot;
pub mod state;
mod tags;
pub mod team;
pub mod text;
pub mod time;
mod turn_mode;
pub mod version;
pub mod volume;
pub mod waiting;

pub use self::alert::{Alert, Alerted, Call, Occasion, Whereabouts};
pub use self::check::{Check, Checks, Outcome};
pub use self::conversation::{Conversation, HookRecord};
pub use self::declaration::{Declaration, Phase};
pub use self::dialog::{Dialog, Subject};
pub use self::envelope::{BodyEnds, Envelope, Topic};
pub use self::evidence::{Evidence, Says, newest};
pub use self::fold::{Folded, Limits};
pub use self::health::{Awaits, Health};
pub use self::history::{Heard, History, Memory};
pub use self::id::{
    AgentId, ConversationKey, MessageId, PaneId, ProcessId, SessionId, WindowId, digest,
};
pub use self::journal::{Entry, Event, Typing};
pub use self::jump::LastJump;
pub use self::lifecycle::Lifecycle;
pub use self::mail::{MailKind, MailRow, MailState, Message, Recipient};
pub use self::mail_memory::{InOldMemory, MailMemory};
pub use self::mark::Mark;
pub use self::name::AgentName;
pub use self::recent_mail::RecentMail;
pub use self::registry::{
    AgentProcess, Origin, PaneEnd, PaneKey, PaneRef, Place, Presence, Record, Registry,
};
pub use self::reply::Reply;
pub use self::server::Server;
pub use self::snapshot::{Agent, Attention, Row, Segment, Snapshot, Unbound, Verbatim};
pub use self::state::{Basis, Priority, Reason, SignalKind, State};
pub use self::team::{Leads, only};
pub use self::time::{Time, age, is_future, parse_duration, whole_seconds};
pub use self::turn_mode::TurnMode;
pub use self::version::Version;
pub use self::volume::Volume;

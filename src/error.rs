//! The one error type: a cause for people, a hint, and a kind that decides the exit status.

use std::io;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

// The commonest kinds of error, each with a message as for `format!`.
macro_rules! failed {
    ($($text:tt)+) => { $crate::error::Error::failed(format!($($text)+)) };
}
macro_rules! refused {
    ($($text:tt)+) => { $crate::error::Error::new($crate::error::Kind::Refused, format!($($text)+)) };
}
macro_rules! timed_out {
    ($($text:tt)+) => { $crate::error::Error::new($crate::error::Kind::TimedOut, format!($($text)+)) };
}

/// What went wrong, as far as a calling script cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Failed,
    /// The file system refused access, as it does inside a sandbox.
    Denied,
    /// The disk or the user's quota is full.
    Full,
    /// A file holds something that cannot be used, so reading it again will not help.
    Corrupt,
    /// A file is of a later format, and must be left untouched.
    TooNew,
    /// Whoever was reading our output has gone.
    BrokenPipe,
    Usage,
    /// Typing would have been unsafe, and nothing was typed.
    Refused,
    /// Also: typed, but not confirmed.
    TimedOut,
    AgentWaiting,
    /// Not belfry but the agents: they have failed or stalled.
    AgentFailed,
}

impl Kind {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::BrokenPipe => 0,
            Self::Failed | Self::Denied | Self::Full | Self::Corrupt | Self::TooNew => 1,
            Self::Usage => 2,
            Self::Refused => 3,
            Self::TimedOut => 4,
            Self::AgentFailed => 5,
            Self::AgentWaiting => 6,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    /// A fault in a file's content, as `path: cause`.
    pub fn in_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::new(Kind::Corrupt, format!("{}: {cause}", path.display()))
    }

    /// For a file whose loss costs little: the default, unless the file must be left untouched.
    pub fn unless_too_new<T: Default>(self) -> Result<T> {
        if self.kind == Kind::TooNew { Err(self) } else { Ok(T::default()) }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Kind::Denied,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Kind::Full,
            io::ErrorKind::BrokenPipe => Kind::BrokenPipe,
            _ => Kind::Failed,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// Names the file in an I/O error, which the operating system does not.
pub trait Context<T> {
    /// Gives `cannot <verb> <path>: <cause>`.
    fn doing(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn doing(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let cause = Error::from(cause.into());
            let error =
                Error::new(cause.kind, format!("cannot {verb} {}: {cause}", path.display()));
            match cause.kind {
                Kind::Denied => {
                    error.hint("check its permissions, and any sandbox around this command")
                }
                Kind::Full => error.hint("make room on that disk, and try again"),
                _ => error,
            }
        })
    }
}

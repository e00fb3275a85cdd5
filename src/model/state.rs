//! The words that belfry uses for an agent: its state, the reason, and the kind of evidence.

/// Declares an enum whose variants each have one public spelling, in text and in JSON.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| format!("expected one of: {}", [$($word),+].join(", ")))
            }
        }
    };
}
pub(crate) use words;

words! {
    /// In the order that lists use, after the agents that need attention.
    State {
        Waiting = "waiting",
        Error = "error",
        Stalled = "stalled",
        Working = "working",
        Restoring = "restoring",
        Done = "done",
        Idle = "idle",
        Unknown = "unknown",
        Offline = "offline",
        Exited = "exited",
    }
}

impl State {
    /// The documented status-file word. An agent cannot declare that it has exited.
    pub fn status_word(self) -> Option<&'static str> {
        Some(match self {
            Self::Restoring => "RESTORE",
            Self::Working => "ACTIVE_PROCESSING",
            Self::Waiting => "BLOCKED",
            Self::Idle => "IDLE_AWAKE",
            Self::Done => "COMPLETED",
            Self::Stalled => "TIMEOUT",
            Self::Error => "ERROR_STATE",
            Self::Offline => "OFFLINE_EXPECT_DELAY",
            Self::Unknown => "UNKNOWN",
            Self::Exited => return None,
        })
    }

    /// Work is under way, whether or not it is getting anywhere.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Working | Self::Restoring | Self::Stalled)
    }
}

words! {
    Reason {
        Background = "background",
        Compacting = "compacting",
        Retrying = "retrying",
        Approval = "approval",
        Question = "question",
        Dialog = "dialog",
        Blocked = "blocked",
        Interrupted = "interrupted",
        RateLimit = "rate_limit",
        Auth = "auth",
        Api = "api",
        Crashed = "crashed",
        Reported = "reported",
        Unreadable = "unreadable",
    }
}

words! {
    /// The kind of evidence that a state rests on.
    Basis {
        Hook = "hook",
        AgentFile = "agent-file",
        Transcript = "transcript",
        StatusFile = "status-file",
        Signal = "signal",
        Registry = "registry",
        Beads = "beads",
        Mail = "mail",
        Title = "title",
        Screen = "screen",
        Activity = "activity",
        Process = "process",
    }
}

impl Basis {
    /// Someone wrote the state down on purpose, so it holds even after the process has gone.
    pub fn is_declaration(self) -> bool {
        matches!(self, Self::StatusFile | Self::Signal | Self::Beads | Self::Registry)
    }
}

words! {
    #[derive(Default)]
    Priority {
        Urgent = "urgent",
        #[default]
        Normal = "normal",
        Low = "low",
    }
}

words! {
    /// What a signal file announces.
    SignalKind {
        Completion = "completion",
        Blocked = "blocked",
        Question = "question",
        Error = "error",
    }
}

impl SignalKind {
    pub fn declares(self) -> (State, Option<Reason>) {
        match self {
            Self::Completion => (State::Done, None),
            Self::Blocked => (State::Waiting, Some(Reason::Blocked)),
            Self::Question => (State::Waiting, Some(Reason::Question)),
            Self::Error => (State::Error, Some(Reason::Reported)),
        }
    }

    /// The topic of the mail that tells the orchestrator.
    pub fn topic(self) -> &'static str {
        match self {
            Self::Completion => "COMPLETE",
            Self::Blocked => "BLOCKED",
            Self::Question => "QUESTION",
            Self::Error => "ERROR",
        }
    }
}

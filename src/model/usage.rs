//! The model, tokens, cost and limits of a conversation, as far as its CLI states them.

use serde::{Deserialize, Serialize};

use super::time::Time;

/// CLIs compact a conversation by themselves soon after this share of the context.
const NEARLY_FULL: u64 = 80;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub model: Option<String>,
    /// The tokens in the context, and the most that fit.
    pub used: Option<u64>,
    pub limit: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
    /// When the rate limit that it last met ends.
    pub resets_at: Option<Time>,
}

/// As `--json` prints it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContextUse {
    pub used: u64,
    pub limit: Option<u64>,
}

impl Usage {
    /// Fills in what this does not state from an older statement.
    #[must_use]
    pub fn or(self, older: Self) -> Self {
        Self {
            model: self.model.or(older.model),
            used: self.used.or(older.used),
            limit: self.limit.or(older.limit),
            cost: self.cost.or(older.cost),
            resets_at: self.resets_at.or(older.resets_at),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A count of 0 takes back an older one.
    pub fn context(&self) -> Option<ContextUse> {
        let known = |count: Option<u64>| count.filter(|&count| count > 0);
        Some(ContextUse { used: known(self.used)?, limit: known(self.limit) })
    }
}

impl ContextUse {
    pub fn percent(self) -> Option<u64> {
        self.used.saturating_mul(100).checked_div(self.limit?)
    }

    pub fn is_nearly_full(self) -> bool {
        self.percent() >= Some(NEARLY_FULL)
    }
}

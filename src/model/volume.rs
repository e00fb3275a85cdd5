//! The limit on how much mail is sent at once.

use crate::error::{Error, Result};

/// The most messages that one command or reply may send, with a copy for each recipient.
pub const MAX_COPIES: usize = 10_000;
const MAX_COPIED_BYTES: usize = 32 << 20;

/// How much one command or reply sends, since envelopes, recipients and bodies multiply.
#[derive(Default)]
pub struct Volume {
    copies: usize,
    bytes: usize,
}

impl Volume {
    pub fn add(&mut self, copies: usize, body: &str) -> Result<()> {
        self.copies += copies;
        self.bytes += copies * body.len();
        let limit = match () {
            () if self.copies > MAX_COPIES => "10,000 messages",
            () if self.bytes > MAX_COPIED_BYTES => "32 MiB of mail",
            () => return Ok(()),
        };
        let message =
            format!("with a copy for each recipient, that is over the limit of {limit} at once");
        Err(Error::failed(message).hint("send it in parts"))
    }
}

//! Reads one JSON object from standard input, without waiting for the input to end.

use std::str::Utf8Chunk;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::json_size::Shortener;

/// An agent writes the payload at once, but need not close the pipe after it.
const PATIENCE: Duration = Duration::from_millis(800);
const MOST_BYTES: usize = 32 << 20;

/// `None` if it is late, cut short or too large.
pub fn read() -> Option<Vec<u8>> {
    let (stdin, mut patience) = (rustix::stdio::stdin(), PATIENCE);
    let (mut piece, mut total) = (Vec::with_capacity(64 << 10), 0);
    let mut json = Shortener::new(usize::MAX);
    while !(json.is_closed() && piece.trim_ascii_end().ends_with(b"}")) {
        let (left, start) = (Timespec::try_from(patience).ok()?, Instant::now());
        let mut pipe = [PollFd::from_borrowed_fd(stdin, PollFlags::IN)];
        let ready = rustix::io::retry_on_intr(|| rustix::event::poll(&mut pipe, Some(&left)));
        ready.ok().filter(|&ready| ready > 0)?;
        patience = patience.saturating_sub(start.elapsed());
        piece.clear();
        total += rustix::io::read(stdin, rustix::buffer::spare_capacity(&mut piece)).ok()?;
        if piece.is_empty() || total >= MOST_BYTES {
            return None;
        }
        // Running out of memory would otherwise abort it, loudly.
        json.bytes.try_reserve(piece.len()).ok()?;
        json.push(&piece);
    }
    // Each byte that is not UTF-8 grows to three.
    let size = |part: Utf8Chunk| part.valid().len() + 3 * part.invalid().len();
    (total < MOST_BYTES / 3 || json.bytes.utf8_chunks().map(size).sum::<usize>() < MOST_BYTES)
        .then_some(json.bytes)
}

//! The built binary against real tmux servers. All topics share one test binary, to link once.
//!
//! `BELFRY_TEST_TMUX` names the tmux to use in place of the one on `PATH`, and `BELFRY_POLL` is
//! passed on to belfry.

mod support;

mod harness;
mod tpm;

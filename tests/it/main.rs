//! The built binary against real tmux servers. All topics share one test binary, to link once.
//!
//! `BELFRY_TEST_TMUX` names the tmux to use in place of the one on `PATH`, and `BELFRY_POLL` and
//! `BELFRY_PORTABLE` are passed on to belfry.

mod support;

mod agent_files;
mod alerts;
mod approvals;
mod arguments;
mod bad_files;
mod batches;
mod beads;
mod bells;
mod catching_up;
mod cline;
#[cfg(target_os = "linux")]
mod clock;
mod commands;
mod control_mode;
mod crashes;
mod dashboard;
mod delivery;
mod demo;
mod diff;
mod discovery;
mod doctor;
mod endings;
mod format_1;
#[cfg(target_os = "linux")]
mod full_disk;
mod growth;
mod harness;
mod healing;
mod health;
mod hook_command;
mod hooks;
#[cfg(target_os = "linux")]
mod hosts;
mod identity;
mod inbox_socket;
mod jump;
mod keys;
mod kill;
mod large_files;
mod layers;
mod ledgers;
mod lifecycle;
mod limits;
#[cfg(target_os = "linux")]
mod machines;
mod mail;
mod monitor;
mod much_mail;
mod notices;
mod orch;
mod orchestrator;
mod out_of_view;
mod own_profile;
mod patterns;
mod pi_and_kilo;
mod plugin;
#[cfg(target_os = "linux")]
mod portable;
mod questions;
#[cfg(target_os = "linux")]
mod rate_limits;
mod registry;
mod replies;
mod restart;
mod restore;
mod restraint;
mod routing;
mod samples;
mod sandbox;
mod screens;
mod segment;
mod settings;
mod setup;
mod signals;
mod silence;
mod spawn;
mod state_folder;
mod status_files;
mod status_lines;
mod storm;
mod stray_keys;
mod teams;
mod text;
mod tpm;
mod turn_ends;
mod typing;
mod typing_model;
mod untried;
mod upgrade;
mod version_0_1;
mod waiting;
mod worktrees;
mod wrapped;

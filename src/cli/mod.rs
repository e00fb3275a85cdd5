//! The command line. Each command parses, calls and prints; no decision is made here.

mod arguments;
mod dashboard;
mod diff;
mod doctor;
mod health;
pub mod hook;
mod host;
mod inbox;
mod input;
mod jump;
mod kill;
mod ledger;
mod list;
mod log;
mod manual;
mod messages;
mod notify;
pub mod output;
mod recap;
mod register;
mod report;
mod restore;
mod route;
mod rules;
mod segment;
mod send;
mod setup;
mod show;
mod spawn;
mod suggest;
mod typing;
mod wait;
mod watch;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::actions::{Context, plugin};
use crate::error::{Error, Result};

/// Shows which AI agent in tmux needs you, and carries mail between agents.
///
/// With no command, lists the agents. Wherever a command takes an agent, a pane id such as %5
/// works too.
#[derive(Parser)]
#[command(name = "belfry", version, max_term_width = 100)]
struct Cli<C: Subcommand> {
    #[command(subcommand)]
    command: Option<C>,
    /// The tmux server to use when not inside one
    #[arg(long, global = true, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// With no command: print JSON
    #[arg(long, hide = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Load the plugin into this tmux server, and make sure the monitor runs
    Start,
    /// Take the plugin out again, and end the monitor unless another server or host needs it
    Stop,
    Watch(watch::Args),
    Setup(setup::Setup),
    Uninstall(setup::Uninstall),
    Doctor(doctor::Args),
    #[command(visible_alias = "status")]
    List(list::Args),
    Show(show::Args),
    Read(show::Read),
    /// Print the caller's name
    Whoami,
    Segment(segment::Args),
    Health(health::Args),
    Register(register::Register),
    Unregister(register::Unregister),
    Dismiss(register::Dismiss),
    Spawn(spawn::Args),
    Diff(diff::Args),
    Kill(kill::Args),
    Restore(restore::Restore),
    Restart(restore::Restart),
    Report(report::Args),
    Notify(notify::Args),
    Send(send::Args),
    Route(route::Args),
    Inbox(inbox::Args),
    Messages(messages::Args),
    Type(typing::Type),
    Approve(typing::Approve),
    Deny(typing::Deny),
    Answer(typing::Choose),
    Interrupt(typing::Interrupt),
    Wait(wait::Args),
    Recap(recap::Args),
    Log(log::Args),
    #[command(subcommand)]
    Host(host::Action),
    Hosts(host::List),
    Hook(hook::Args),
    #[command(subcommand)]
    Rules(rules::Action),
    Url(ledger::Urls),
    Finding(ledger::Findings),
    Jump(jump::Args),
    Dashboard(dashboard::Args),
    /// Print a shell's completion script
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
}

/// Building the whole parser would be a quarter of what these cost. It still has the last word on
/// anything but their plain use, help and errors included.
#[derive(Subcommand)]
enum Frequent {
    Segment(segment::Args),
    Send(Box<send::Args>),
}

pub fn run() -> Result<()> {
    let words = std::env::args_os;
    if let Ok(Cli { command: Some(frequent), socket, json: false }) = arguments::parse(words()) {
        return match frequent {
            Frequent::Segment(args) => args.run(&Context::open(socket)?),
            Frequent::Send(args) => args.run(&Context::open(socket)?),
        };
    }
    let parsed = arguments::parse(words()).and_then(|cli| match cli {
        Cli { command: Some(_), json: true, .. } => arguments::parse(arguments::with_json_last()),
        cli => Ok(cli),
    });
    let Cli { command, socket, json } = match parsed {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => return output::written(help.print()),
    };
    let context = || Context::open(socket);
    match command.unwrap_or(Command::List(list::Args { json, ..Default::default() })) {
        // These two print nothing on standard output: tmux would show it over the user's pane.
        Command::Start => {
            plugin::start(&context()?).map(|notes| notes.iter().for_each(output::note))
        }
        Command::Stop => plugin::stop(&context()?),
        Command::Watch(args) => args.run(context()?),
        Command::Setup(args) => args.run(&context()?),
        Command::Uninstall(args) => args.run(&context()?),
        Command::Doctor(args) => args.run(context()),
        Command::List(args) => args.run(&context()?),
        Command::Show(args) => args.run(&context()?),
        Command::Read(args) => args.run(&context()?),
        Command::Whoami => show::whoami(&context()?),
        Command::Segment(args) => args.run(&context()?),
        Command::Health(args) => args.run(context),
        Command::Register(args) => args.run(&context()?),
        Command::Unregister(args) => args.run(&context()?),
        Command::Spawn(args) => args.run(&context()?),
        Command::Diff(args) => args.run(&context()?),
        Command::Kill(args) => args.run(&context()?),
        Command::Restore(args) => args.run(&context()?),
        Command::Restart(args) => args.run(&context()?),
        Command::Report(args) => args.run(&context()?),
        Command::Notify(args) => args.run(&context()?),
        Command::Send(args) => args.run(&context()?),
        Command::Route(args) => args.run(context),
        Command::Inbox(args) => args.run(&context()?),
        Command::Messages(args) => args.run(&context()?),
        Command::Type(args) => args.run(&context()?),
        Command::Approve(args) => args.run(&context()?),
        Command::Deny(args) => args.run(&context()?),
        Command::Answer(args) => args.run(&context()?),
        Command::Interrupt(args) => args.run(&context()?),
        Command::Dismiss(args) => args.run(&context()?),
        Command::Recap(args) => args.run(&context()?),
        Command::Wait(args) => args.run(&context()?),
        Command::Log(args) => args.run(&context()?),
        Command::Host(action) => action.run(&context()?),
        Command::Hosts(args) => args.run(&context()?),
        Command::Hook(_) => Err(Error::usage("`hook` takes no options")),
        Command::Rules(action) => action.run(),
        Command::Url(args) => args.run(context),
        Command::Finding(args) => args.run(context),
        Command::Jump(args) => args.run(&context()?),
        Command::Dashboard(args) => args.run(context()?),
        Command::Completions { shell } => manual::completions(Cli::<Command>::command(), shell),
        Command::Man => manual::man(Cli::<Command>::command()),
    }
}

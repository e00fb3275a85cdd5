//! The full-screen view of the agents and their mail.
//!
//! [`App`] is a state that keys and updates change, and `draw` turns it into a frame; neither does
//! any I/O. Everything that can wait has a thread of its own, so a key is never kept waiting.

mod agents;
mod ansi;
mod app;
mod draw;
mod editor;
mod feed;
mod input;
mod list;
mod new_agent;
mod preview;
mod request;
mod search;
mod terminal;
#[cfg(test)]
mod tests;
mod threads;
mod timeline;
mod update;
mod worker;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::crossterm::event;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use self::app::App;
pub use self::app::Start;
use self::terminal::Screen;
use self::update::{Incoming, Update};
use crate::actions::{self, Context};
use crate::error::Result;
use crate::fleet::Access;
use crate::os;
use crate::render::Theme;
use crate::tmux::{Options, TmuxEnv};

/// Ages are shown to the second.
const TICK: Duration = Duration::from_secs(1);
/// A server with many windows is slow to answer, and then the first frame has the usual glyphs.
const THEME_PATIENCE: Duration = Duration::from_millis(15);

pub fn run(context: Context, start: Start) -> Result<()> {
    Screen::check()?;
    let context = Arc::new(context);
    let (began, (sender, receiver)) = (Instant::now(), mpsc::channel());
    read_theme(Arc::clone(&context), sender.clone());
    let mut app = App::new(&start, os::now());
    app.colour = os::env("NO_COLOR").is_none();
    app.in_popup =
        start.client.is_some() || TmuxEnv::read().is_some_and(|here| here.pane.is_none());
    app.update(Update::Fleet(actions::look::at_fleet(&context, Access::Record)?), os::now());

    if let Ok(Incoming::Update(theme)) =
        receiver.recv_timeout(THEME_PATIENCE.saturating_sub(began.elapsed()))
    {
        app.update(theme, os::now());
    }
    forward_signals(sender.clone())?;
    let mut screen = Screen::take()?;
    forward_input(sender.clone());
    feed::start(&context, &sender);
    let mut previewer = preview::Previewer::start(Arc::clone(&context), sender.clone());
    let (requests, worker) = worker::start(context, start.client, sender);

    while !app.is_closed {
        screen.draw(|frame| draw::frame(frame, &mut app, os::now()))?;
        previewer.show(app.previewed());
        for incoming in receiver.recv_timeout(TICK).into_iter().chain(receiver.try_iter()) {
            match incoming {
                Incoming::Input(event) => input::handle(&mut app, event, os::now()),
                Incoming::Update(update) => app.update(update, os::now()),
                Incoming::Failed(error) => return Err(error),
                Incoming::Signal(signal) => {
                    drop(screen);
                    return Ok(signal_hook::low_level::emulate_default_handler(signal)?);
                }
            }
            // The worker outlasts this loop, unless a panic is ending the process.
            app.requests.drain(..).for_each(|request| drop(requests.send(request)));
        }
    }
    // Mail that was sent just before `q` must not be lost.
    drop((screen, requests));
    worker.join().ok();
    let failure = receiver.try_iter().find_map(|incoming| match incoming {
        Incoming::Update(Update::Done(_, Err(error))) => Some(error),
        _ => None,
    });
    failure.map_or(Ok(()), Err)
}

fn read_theme(context: Arc<Context>, sender: Sender<Incoming>) {
    thread::spawn(move || {
        let options = context.server().and_then(|server| Options::read(&server));
        let theme = options.as_ref().map(Theme::of).unwrap_or_default();
        sender.send(Incoming::Update(Update::Theme(theme))).ok();
    });
}

fn forward_input(sender: Sender<Incoming>) {
    let next =
        || event::read().map_or_else(|error| Incoming::Failed(error.into()), Incoming::Input);
    thread::spawn(move || while sender.send(next()).is_ok() {});
}

fn forward_signals(sender: Sender<Incoming>) -> Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::spawn(move || {
        signals.forever().all(|signal| sender.send(Incoming::Signal(signal)).is_ok())
    });
    Ok(())
}

//! The full-screen view of the agents and their mail.
//!
//! [`App`] is a state that keys and news change, and `draw` turns it into a frame; neither does
//! any I/O. Everything that can wait has a thread of its own, so a key is never kept waiting.

mod ansi;
mod app;
mod cursor;
mod draw;
mod editor;
mod feed;
mod input;
mod preview;
mod request;
mod roster;
mod search;
mod terminal;
#[cfg(test)]
mod tests;
mod threads;
mod timeline;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use self::app::{App, News};
use self::terminal::Screen;
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::AgentId;
use crate::os;
use crate::render::segment::Theme;
use crate::tmux::Surroundings;
use crate::tmux::options::Options;

/// Ages are shown to the second.
const TICK: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct Opening {
    pub mail: bool,
    pub select: Option<AgentId>,
    pub client: Option<String>,
    /// An alert opened it, perhaps under someone's typing fingers.
    pub unasked: bool,
}

enum Wake {
    Input(Event),
    News(News),
    Signal(i32),
    Broken(Error),
}

pub fn run(context: Context, opening: Opening) -> Result<()> {
    Screen::check()?;
    let context = Arc::new(context);
    let options = context.server().and_then(|server| Options::read(&server));
    let mut app = App::new(&opening, os::now());
    app.theme = options.as_ref().map(Theme::of).unwrap_or_default();
    app.colour = os::env("NO_COLOR").is_none();
    app.in_popup =
        opening.client.is_some() || Surroundings::read().is_some_and(|here| here.pane.is_none());
    app.hear(News::Fleet(actions::look::at_fleet(&context, Access::Record)?), os::now());

    let (wakes, woken) = mpsc::channel();
    hear_signals(wakes.clone())?;
    let mut screen = Screen::take()?;
    hear_input(wakes.clone());
    feed::follow_fleet(Arc::clone(&context), wakes.clone());
    feed::follow_journal(Arc::clone(&context), wakes.clone());
    feed::follow_mail(Arc::clone(&context), wakes.clone());
    let mut previewer = preview::Previewer::start(Arc::clone(&context), wakes.clone());
    let worker = request::Worker::start(context, opening.client, wakes);

    while !app.is_closed {
        screen.draw(|frame| draw::frame(frame, &mut app, os::now()))?;
        previewer.aim(app.previewed());
        for wake in woken.recv_timeout(TICK).into_iter().chain(woken.try_iter()) {
            match wake {
                Wake::Input(event) => app.handle(event, os::now()),
                Wake::News(news) => app.hear(news, os::now()),
                Wake::Broken(error) => return Err(error),
                Wake::Signal(signal) => {
                    drop(screen);
                    return Ok(signal_hook::low_level::emulate_default_handler(signal)?);
                }
            }
            app.requests.drain(..).for_each(|request| worker.ask(request));
        }
    }
    // Mail that was sent just before `q` must not be lost.
    drop(screen);
    worker.finish();
    let failure = woken.try_iter().find_map(|wake| match wake {
        Wake::News(News::Done(_, Err(error))) => Some(error),
        _ => None,
    });
    failure.map_or(Ok(()), Err)
}

fn hear_input(wakes: Sender<Wake>) {
    let next = || event::read().map_or_else(|error| Wake::Broken(error.into()), Wake::Input);
    thread::spawn(move || while wakes.send(next()).is_ok() {});
}

fn hear_signals(wakes: Sender<Wake>) -> Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::spawn(move || signals.forever().all(|signal| wakes.send(Wake::Signal(signal)).is_ok()));
    Ok(())
}

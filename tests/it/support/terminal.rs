//! A person's terminal: a real pty with a program on it, usually an attached tmux client.

use std::fs::File;
use std::io::{Read, Write};
use std::marker::PhantomData;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::command;
use super::fleet::TestFleet;
use super::wait::eventually;

pub struct Terminal<'a> {
    /// The device's path, which is also tmux's name for the client.
    pub tty: String,
    keyboard: File,
    output: Arc<Mutex<Output>>,
    child: Child,
    fleet: PhantomData<&'a TestFleet>,
}

struct Output {
    bytes: Vec<u8>,
    parser: vt100::Parser,
}

impl<'a> Terminal<'a> {
    pub(super) fn open(fleet: &'a TestFleet, mut command: Command, cols: u16, rows: u16) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
        grantpt(&master).unwrap();
        unlockpt(&master).unwrap();
        let tty = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        fleet.own(tty.as_ref());
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(&tty, flags, Mode::empty()).unwrap();
        let size = Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&slave, size).unwrap();

        command.env("TERM", "xterm-256color");
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let child = command.spawn().unwrap();

        let keyboard = File::from(master);
        let parser = vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0);
        let output = Arc::new(Mutex::new(Output { bytes: Vec::new(), parser }));
        let (source, sink) = (keyboard.try_clone().unwrap(), Arc::clone(&output));
        thread::spawn(move || record(source, &sink));
        Self { tty, keyboard, output, child, fleet: PhantomData }
    }

    /// What the person sees, a line for each row.
    pub fn screen(&self) -> String {
        let output = self.output.lock().unwrap();
        let screen = output.parser.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    /// The bottom row, without its padding.
    pub fn status_line(&self) -> String {
        squeeze(self.screen().rsplit('\n').next().unwrap())
    }

    /// Everything that was sent to the terminal, escape codes and all.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().bytes).into_owned()
    }

    pub fn type_keys(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// tmux passes focus on only with `focus-events on`, set before the client attached.
    pub fn focus_in(&self) {
        self.type_keys("\x1b[I");
    }

    pub fn focus_out(&self) {
        self.type_keys("\x1b[O");
    }

    /// Waits for the program to end, and returns its exit status.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        let look = || self.child.try_wait().unwrap();
        eventually("the terminal's program to end", look, Option::is_some)?.code()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        command::end(&mut self.child);
    }
}

/// The words of a text, one space apart.
pub(super) fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs until the last user of the terminal has closed it, which Linux reports as an error.
fn record(mut source: File, sink: &Mutex<Output>) {
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = source.read(&mut buffer) {
        let mut output = sink.lock().unwrap();
        output.bytes.extend_from_slice(&buffer[..count]);
        output.parser.process(&buffer[..count]);
    }
}

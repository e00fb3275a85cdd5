//! A tmux client or a dashboard on a real pty, whose screen is watched.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::meter;

/// The size of the recorded screens, and a row for the status line.
const COLUMNS: u16 = 100;
const ROWS: u16 = 31;

pub struct Client {
    child: Child,
    /// The rows that are watched, and when they became so.
    line: Arc<(Mutex<(String, Duration)>, Condvar)>,
}

impl Client {
    /// Only its status line is watched.
    pub fn attach(command: Command) -> Self {
        Self::watch(command, ROWS - 1)
    }

    pub fn watch(mut command: Command, first_row: u16) -> Self {
        let master =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let tty = rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap();
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&tty, size).unwrap();
        let child = command.stdin(tty.try_clone().unwrap()).stdout(tty).spawn().unwrap();

        let line = Arc::<(Mutex<(String, Duration)>, Condvar)>::default();
        let shared = Arc::clone(&line);
        std::thread::spawn(move || {
            let (mut master, mut buffer) = (File::from(master), [0; 1 << 16]);
            let (rows, columns) = (ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap());
            let mut parser = vt100::Parser::new(rows, columns, 0);
            while let Ok(len @ 1..) = master.read(&mut buffer) {
                let arrived = meter::now();
                parser.process(&buffer[..len]);
                let text = parser.screen().contents_between(first_row, 0, ROWS - 1, COLUMNS);
                let mut line = shared.0.lock().unwrap();
                if line.0 != text {
                    *line = (text, arrived);
                    shared.1.notify_all();
                }
            }
        });
        Self { child, line }
    }

    /// Waits until those rows have a word, or have it no longer, and says when that was.
    pub fn await_line(&self, word: &str, shown: bool) -> Duration {
        let (line, changed) = &*self.line;
        let is_not_yet = |(text, _): &mut (String, _)| text.contains(word) != shown;
        let patience = Duration::from_secs(30);
        let (line, wait) =
            changed.wait_timeout_while(line.lock().unwrap(), patience, is_not_yet).unwrap();
        assert!(!wait.timed_out(), "waiting for {word:?} to be {shown}, it shows {:?}", line.0);
        line.1
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

//! Takes the terminal over, and gives it back however the dashboard ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::mem::ManuallyDrop;
use std::panic;

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use ratatui::{Frame, Terminal};

use crate::error::Result;

/// The alternate screen, bracketed paste, and the mouse's buttons and wheel. crossterm's own
/// command would also report every movement, and each would cost a frame.
const ENTER: &str = "\x1b[?1049h\x1b[?2004h\x1b[?1000h\x1b[?1006h";
const LEAVE: &str = "\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[0m\x1b[?1049l\x1b[?25h";

/// ratatui's own `drop` panics when the terminal has hung up.
pub struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Screen {
    pub fn check() -> Result<()> {
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            return Ok(());
        }
        Err(failed!("the dashboard needs a terminal")
            .hint("`belfry list` and `belfry messages` print the same as text"))
    }

    pub fn take() -> Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            restore();
            report(info);
            // Whichever thread it was, the others must not draw over the report.
            std::process::exit(101);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let screen = Self(ManuallyDrop::new(Terminal::new(backend)?));
        enable_raw_mode()?;
        send(ENTER)?;
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        Ok(self.0.draw(draw).map(drop)?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// A terminal that has gone needs no restoring, so failure is not reported.
fn restore() {
    disable_raw_mode().and(send(LEAVE)).ok();
}

fn send(codes: &str) -> io::Result<()> {
    let mut out = io::stdout();
    out.write_all(codes.as_bytes()).and_then(|()| out.flush())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::process::Command;

    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    use rustix::termios::{LocalModes, tcgetattr};

    use super::*;

    /// The test runs itself again, on a terminal of its own, to do the panicking.
    #[test]
    fn a_panic_on_any_thread_gives_the_terminal_back_before_it_is_reported() {
        if crate::os::env("BELFRY_TEST_PANIC").is_some() {
            let _screen = Screen::take().unwrap();
            std::thread::spawn(|| panic!("on purpose")).join().unwrap();
        }
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags =
            rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let name = ptsname(&master, Vec::new()).unwrap();
        let tty = File::from(rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap());
        let size = rustix::termios::Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(&tty, size).unwrap();
        let copy = || tty.try_clone().unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "a_panic_on_any_thread"])
            .env_clear()
            .env("BELFRY_TEST_PANIC", "1")
            .stdin(copy())
            .stdout(copy())
            .stderr(copy())
            .spawn()
            .unwrap();

        let (mut master, mut said) = (File::from(master), String::new());
        while !said.contains("on purpose") {
            let mut buffer = [0; 4096];
            let count = master.read(&mut buffer).unwrap();
            said += &String::from_utf8_lossy(&buffer[..count]);
        }
        assert_eq!(child.wait().unwrap().code(), Some(101));
        let order = [ENTER, LEAVE, "on purpose"].map(|part| said.find(part).unwrap());
        assert!(order.is_sorted(), "{said:?}");
        assert!(
            tcgetattr(&tty).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
        );
    }
}

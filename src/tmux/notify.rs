//! The ways to reach a person at a tmux client. All go through the client's terminal, and so
//! work over SSH.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use tmux_interface::{DisplayMessage, DisplayPopup};

use super::escape::StatusText;
use super::panes::Client;
use super::push;
use super::script::Script;
use crate::error::{Context, Result};
use crate::model::{Server, text};

const TOAST: &str = "BELFRY_TOAST";
/// In milliseconds. Any key ends it sooner, and still reaches the pane.
const TOAST_TIME: &str = "4000";
/// `display-popup` returns only when the popup closes.
const POPUP_TIME: Duration = Duration::from_secs(7 * 86400);

pub const BELL: &str = "\x07";

/// Writes past tmux, which would drop the codes of a desktop notification.
pub fn write(client: &Client, codes: &str) -> Result<()> {
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let tty = rustix::fs::open(&client.tty, flags, Mode::empty()).doing("open", &client.tty)?;
    File::from(tty).write_all(codes.as_bytes()).doing("write", &client.tty)
}

/// The codes that make a terminal raise a desktop notification. One that knows both kinds would
/// show two, so only an unfamiliar terminal gets both.
pub fn desktop(terminal: &str, message: &str) -> String {
    let message = text::one_line(message);
    let osc9 = format!("\x1b]9;belfry: {message}\x1b\\");
    let osc777 = format!("\x1b]777;notify;belfry;{}\x1b\\", message.replace(';', ","));
    let terminal = terminal.to_ascii_lowercase();
    let is = |names: &[&str]| names.iter().any(|name| terminal.contains(name));
    if is(&["iterm", "kitty"]) {
        osc9
    } else if is(&["foot", "ghostty", "konsole", "rxvt", "wezterm"]) {
        osc777
    } else {
        osc9 + &osc777
    }
}

/// Shows text in each client's status line. tmux 3.2a cannot choose the client, and shows one
/// message, to whoever last pressed a key.
pub fn toast(server: &Server, version: (u32, u32), messages: &[(&str, &str)]) -> Result<()> {
    let mut script = Script::new();
    for (client, message) in messages.iter().take(if version < (3, 3) { 1 } else { usize::MAX }) {
        push::set(&mut script, TOAST, &StatusText::default().text(message).to_string());
        let mut show = DisplayMessage::new().build();
        show.push_option("-d", TOAST_TIME);
        if version >= (3, 3) {
            show.push_option("-c", *client);
        }
        // Without this, panes are not drawn while the message shows.
        if version >= (3, 6) {
            show.push_flag("-C");
        }
        show.push_param(format!("#{{{TOAST}}}"));
        script.add(show);
    }
    push::unset(&mut script, TOAST);
    // A client that has just left is no fault.
    script.run(server).map(drop)
}

/// Runs a program in a popup, and returns when that closes. It does nothing to a client that
/// has a popup already.
pub fn popup(server: &Server, client: &str, words: &[String]) -> Result<()> {
    let mut popup = DisplayPopup::new().close_on_exit().target_client(client).build();
    popup.push_option("-w", "90%").push_option("-h", "70%");
    for word in words {
        popup.push_param(word);
    }
    let mut script = Script::with_timeout(POPUP_TIME);
    script.add(popup);
    script.run(server).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_familiar_terminal_gets_one_notification_which_text_cannot_break_out_of() {
        let hostile = "a;b\x1b\\\x07\u{9c}\nc";
        assert_eq!(desktop("xterm-kitty", hostile), "\x1b]9;belfry: a;b\\ c\x1b\\");
        assert_eq!(desktop("xterm WezTerm 2024", hostile), "\x1b]777;notify;belfry;a,b\\ c\x1b\\");
        assert_eq!(desktop("xterm", "hi").matches("\x1b]").count(), 2);
    }
}

//! A clock that can be set and a disk that can fill up, for one fleet alone.

use std::os::unix::fs::symlink;

use super::fleet::TestFleet;

pub struct Machine<'a>(&'a TestFleet);

impl TestFleet {
    /// Call it before tmux starts. Rust needs the same C compiler to link.
    pub fn machine(&self) -> Machine<'_> {
        let source = self.write("machine.c", include_str!("machine.c"));
        let compile = self.command("cc").words("-shared -fPIC -Wall -Wextra -Werror");
        let root = format!("-DROOT={:?}", self.home().parent().unwrap());
        compile.arg(root).arg(source).arg("-o").arg(self.path("machine.so")).ok();
        Machine(self)
    }
}

impl Machine<'_> {
    /// Once for each fleet. To a process, a sleep is the same as a jump forward.
    pub fn move_clock(&self, hours: i64) {
        let now = chrono::Utc::now().timestamp_nanos_opt().unwrap();
        symlink(format!("{} {now}", hours * 3600), self.0.path("clock")).unwrap();
    }

    pub fn fill_disk(&self) {
        self.0.write("full", "");
    }

    pub fn make_room(&self) {
        std::fs::remove_file(self.0.path("full")).unwrap();
    }

    /// How many times any process syncs a file or a folder meanwhile.
    pub fn syncs_during(&self, action: impl FnOnce()) -> usize {
        self.0.write("syncs", "");
        action();
        self.0.read("syncs").len()
    }

    /// A monitor that `start` launches inherits too little to be on this machine.
    pub fn watch(&self) -> super::Running<'_> {
        self.0.watch("")
    }
}

//! A stand-in for `tmux` on the fleet's `PATH` that counts belfry's calls and can spoil them.
//! The test's own tmux commands go round it.

use super::command::quote;
use super::fleet::TestFleet;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Fail,
    /// Until the fault is changed or mended.
    Hang,
    /// Succeeds, with output that makes no sense.
    Junk,
}

pub struct TmuxShim<'a>(&'a TestFleet);

impl TestFleet {
    /// Call it before the monitor starts, which remembers the tmux that it found.
    pub fn tmux_shim(&self) -> TmuxShim<'_> {
        let shim = TmuxShim(self);
        shim.mend();
        let (folder, tmux) = (quote(self.path("shim")), quote(self.tmux()));
        let script = format!(
            r#"echo >>{folder}/calls
            while read -r fault <{folder}/fault && [ "$fault" = Hang ]; do sleep 0.1; done
            case $fault in
                Fail) echo 'lost server' >&2; exit 1 ;;
                Junk) printf '%%junk\t\377\n\n0\n'; exit 0 ;;
            esac
            exec {tmux} "$@""#
        );
        self.program("bin/tmux", &script);
        shim
    }
}

impl TmuxShim<'_> {
    /// How many times tmux was started so far.
    pub fn calls(&self) -> usize {
        self.0.read("shim/calls").len()
    }

    pub fn spoil(&self, fault: Fault) {
        self.0.replace("shim/fault", format!("{fault:?}\n"));
    }

    pub fn mend(&self) {
        self.0.replace("shim/fault", "None\n");
    }
}

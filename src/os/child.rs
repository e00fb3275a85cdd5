//! Running other programs without ever hanging on them.

use std::env;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::poll::pause_since;
use crate::error::{Context, Result};

/// Feeds a program `input` and collects what it prints. It is killed if it takes too long.
pub fn run(command: &mut Command, input: &[u8], timeout: Duration) -> Result<Output> {
    Started::new(command)?.finish(input, timeout)
}

/// A program that waits for its input. It is killed if it is dropped before it has ended.
pub struct Started {
    child: Child,
    program: PathBuf,
}

impl Started {
    pub fn new(command: &mut Command) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(Self { child: piped.spawn().doing("run", &program)?, program })
    }

    pub fn finish(mut self, input: &[u8], timeout: Duration) -> Result<Output> {
        communicate(&mut self.child, input, timeout).doing("run", &self.program)
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // Nothing more can be done about one that cannot be ended.
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// Polls the pipes, since a blocking read would outlast the child: a tmux client hands its
/// pipes to the server, which may be the one that hangs.
fn communicate(child: &mut Child, mut input: &[u8], timeout: Duration) -> io::Result<Output> {
    let start = Instant::now();
    let left = || {
        let late = || format!("no answer within {}", humantime::format_duration(timeout));
        timeout.checked_sub(start.elapsed()).ok_or_else(|| io::Error::other(late()))
    };
    let (mut stdin, mut out, mut err) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    for pipe in [fd(&stdin), fd(&out), fd(&err)].into_iter().flatten() {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    loop {
        if let Some(pipe) = &mut stdin {
            match pipe.write(input) {
                Ok(written) => input = &input[written..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // The program does not want the rest; its exit status tells whether that matters.
                Err(_) => input = &[],
            }
        }
        stdin.take_if(|_| input.is_empty());
        drain(&mut out, &mut stdout)?;
        drain(&mut err, &mut stderr)?;
        let pipes =
            [(fd(&stdin), PollFlags::OUT), (fd(&out), PollFlags::IN), (fd(&err), PollFlags::IN)];
        let open = |(pipe, flags)| Option::map(pipe, |pipe| PollFd::from_borrowed_fd(pipe, flags));
        let mut open: Vec<_> = pipes.into_iter().filter_map(open).collect();
        if open.is_empty() {
            break;
        }
        let timeout = Timespec::try_from(left()?).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut open, Some(&timeout)))?;
    }
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Output { status, stdout, stderr });
        }
        left()?;
        pause_since(start);
    }
}

fn fd(pipe: &Option<impl AsFd>) -> Option<BorrowedFd<'_>> {
    pipe.as_ref().map(AsFd::as_fd)
}

/// Reads what is there, and closes the pipe at its end.
fn drain(pipe: &mut Option<impl Read>, into: &mut Vec<u8>) -> io::Result<()> {
    match pipe.as_mut().map(|pipe| pipe.read_to_end(into)) {
        Some(Ok(_)) => *pipe = None,
        Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => return Err(error),
        _ => {}
    }
    Ok(())
}

/// Makes a program outlive its caller: in a session of its own, and holding none of the
/// caller's pipes open, which would make whoever reads them wait for ever.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) -> &mut Command {
    let leave = || {
        for descriptor in 3..1024 {
            // SAFETY: `fcntl` touches no memory, and merely fails for a closed descriptor.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        rustix::process::setsid().map(drop).map_err(io::Error::from)
    };
    // SAFETY: `leave` makes only async-signal-safe calls, and allocates nothing.
    unsafe { command.stdin(Stdio::null()).stdout(Stdio::null()).current_dir("/").pre_exec(leave) }
}

/// Where a shell would find a program.
pub fn which(program: &str) -> Option<PathBuf> {
    let runs = |path: &Path| {
        path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
    };
    let found = if program.contains('/') {
        Some(PathBuf::from(program)).filter(|path| runs(path))
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| runs(path))
    };
    std::path::absolute(found?).ok()
}

/// This program. A link on `PATH` is preferred to its target, since package managers keep the
/// link and replace the target at every upgrade.
pub fn own_program() -> Result<PathBuf> {
    let exe = env::current_exe()?;
    // Linux adds this once an upgrade has replaced the file.
    let exe =
        exe.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(&*exe, Path::new);
    let real = exe.canonicalize().unwrap_or_else(|_| exe.into());
    let called = env::args_os().next().and_then(|name| which(name.to_str()?));
    let is_this = |path: &PathBuf| path.canonicalize().is_ok_and(|target| target == real);
    Ok([which("belfry"), called].into_iter().flatten().find(is_this).unwrap_or(real))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_larger_than_a_pipe_goes_through() {
        let input = vec![b'x'; 1 << 20];
        let output = run(&mut Command::new("cat"), &input, Duration::from_secs(60)).unwrap();
        assert_eq!(output.stdout, input);
    }

    #[test]
    fn a_program_that_never_gets_its_input_is_ended() {
        let started = Started::new(Command::new("sleep").arg("600")).unwrap();
        let pid = started.child.id();
        drop(started);
        assert!(!crate::os::process::pid_exists(pid));
    }

    #[test]
    fn a_program_that_hangs_is_ended() {
        let error = run(Command::new("sleep").arg("600"), b"", Duration::from_millis(20));
        assert_eq!(error.unwrap_err().message, "cannot run sleep: no answer within 20ms");
    }
}

//! Clocks and counters.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// A time that all processes agree on.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap()
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Run {
    pub began: Duration,
    pub wall: Duration,
    /// User and system time, its children's included.
    pub cpu: Duration,
}

/// Runs a command, which must succeed.
pub fn run(command: &mut Command, input: &str) -> Run {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input.as_bytes()).unwrap();
    drop(writer);
    command.stdin(reader).stdout(Stdio::null());
    let (before, began) = (children_cpu(), now());
    let status = command.status().unwrap();
    let run = Run { began, wall: now() - began, cpu: children_cpu() - before };
    assert!(status.success(), "{command:?}: {status}");
    run
}

/// The median of each command. They take turns, so that the machine's moods touch all alike.
pub fn race<const N: usize>(
    rounds: usize,
    mut turn: impl FnMut(usize) -> Duration,
) -> [Duration; N] {
    samples(rounds, &mut turn).map(|sorted| percentile(&sorted, 50))
}

/// The same, with every time, sorted.
pub fn samples<const N: usize>(
    rounds: usize,
    mut turn: impl FnMut(usize) -> Duration,
) -> [Vec<Duration>; N] {
    let mut all = [const { Vec::new() }; N];
    for index in (0..N).cycle().take(N * rounds) {
        all[index].push(turn(index));
    }
    all.iter_mut().for_each(|times| times.sort());
    all
}

pub fn percentile(sorted: &[Duration], percent: usize) -> Duration {
    sorted[sorted.len() * percent / 100]
}

#[allow(unsafe_code)]
fn children_cpu() -> Duration {
    // SAFETY: `rusage` is plain numbers, and `getrusage` writes nothing else.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let micros = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    Duration::from_micros(micros(usage.ru_utime) + micros(usage.ru_stime))
}

/// The CPU time so far of a process and the children it has reaped, in the kernel's ticks.
pub fn cpu_of(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    let ticks: u32 = fields.skip(11).take(4).map(|field| field.parse::<u32>().unwrap()).sum();
    Duration::from_secs(ticks.into()) / rustix::param::clock_ticks_per_second() as u32
}

pub fn resident_megabytes(pid: u32) -> f64 {
    let statm = fs::read_to_string(format!("/proc/{pid}/statm")).unwrap();
    let pages: f64 = statm.split(' ').nth(1).unwrap().parse().unwrap();
    pages * rustix::param::page_size() as f64 / 1e6
}

/// How many processes and threads have been started in this PID namespace.
pub fn processes() -> u32 {
    let load = fs::read_to_string("/proc/loadavg").unwrap();
    load.split_whitespace().last().unwrap().parse().unwrap()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

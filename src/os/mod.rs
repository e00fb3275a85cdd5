//! The operating system: files, locks, processes and git checkouts.

pub mod child;
pub mod file;
pub mod lock;
pub mod machine;
pub mod place;
pub mod poll;
pub mod process;
pub mod sync;
pub mod terminal;
pub mod watch;

pub use self::file::{CLOCK_SLACK, Durability, Links, Stamp};
pub use self::lock::{HeldLock, Holder, Lock};
pub use self::machine::Machine;
pub use self::process::Process;
pub use self::terminal::Terminal;
pub use self::watch::FolderWatch;

use std::sync::LazyLock;

/// Whether to poll, and rely on no file event, terminal's time or kernel's list of children.
pub fn polling() -> bool {
    static POLLING: LazyLock<bool> = LazyLock::new(|| is_on("BELFRY_POLL"));
    *POLLING
}

/// Whether to watch files as macOS must, where each watch takes in a whole tree and counts
/// against the limit on open files. Linux can be told to, so that the tests run that code.
pub fn portable() -> bool {
    static ASKED: LazyLock<bool> = LazyLock::new(|| is_on("BELFRY_PORTABLE"));
    !cfg!(target_os = "linux") || *ASKED
}

/// Whether a terminal's modification time tells when something last wrote to it.
pub fn has_tty_times() -> bool {
    !polling()
}

fn is_on(variable: &str) -> bool {
    env(variable).is_some_and(|value| value != "0")
}

/// Has the allocator give freed memory back, which glibc's rarely does once it has seen
/// large blocks or several threads. For a process that lives long.
#[allow(unsafe_code)]
pub fn return_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `mallopt` takes only numbers, and is called before any other thread exists.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Gives back the free pages between those in use, which glibc never does unasked.
#[allow(unsafe_code)]
pub fn trim_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes only a number, and any thread may call it.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Without `HOME`, the home folder is asked of glibc. Linked statically, it crashes in the
/// system's modules for users that `/etc/passwd` lacks, so it is kept to that file.
#[allow(unsafe_code)]
pub fn limit_user_lookups() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    if env("HOME").is_none() {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // SAFETY: it takes two C strings, as <nss.h> says, and no other thread exists yet.
        unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
    }
}

/// Uses threads only when there are enough items to repay starting them.
pub fn map_on_all_cores<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    const MIN_SHARE: usize = 128;
    let map = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    if items.len() <= MIN_SHARE {
        return map(items);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let shares = items.chunks(items.len().div_ceil(cores).max(MIN_SHARE));
    std::thread::scope(|scope| {
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| map(share))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("a thread panicked")).collect()
    })
}

/// An environment variable, unless it is unset or empty.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// How long ago the machine started, sleep included.
pub fn uptime() -> std::time::Duration {
    #[cfg(target_os = "linux")]
    let clock = rustix::time::ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let clock = rustix::time::ClockId::Monotonic;
    rustix::time::clock_gettime(clock).try_into().unwrap_or_default()
}

pub fn now() -> crate::model::time::Time {
    chrono::Utc::now()
}

//! Which machine this is, and whose processes can be seen from here.

use std::fs;

use serde::{Deserialize, Serialize};

/// The pid namespace that Linux boots with. It lasts until the machine goes down.
const FIRST_NAMESPACE: &str = "pid:[4026531836]";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    /// Lasts through reboots and changes of name. Many containers have none.
    pub id: Option<String>,
    boot: Option<String>,
    namespace: Option<String>,
}

impl Machine {
    pub fn this() -> Self {
        let line = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
        let id = hardware_id().or_else(|| line("/etc/machine-id")).filter(|id| !id.is_empty());
        Self {
            name: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            // On macOS a process's start time is unique across boots.
            boot: line("/proc/sys/kernel/random/boot_id").or(id.clone()),
            namespace: super::process::namespace::name("self"),
            id,
        }
    }

    pub fn has_kernel_of(&self, other: &Self) -> bool {
        self.boot == other.boot
    }

    pub fn sees_processes_of(&self, other: &Self) -> bool {
        self.has_kernel_of(other) && self.namespace == other.namespace
    }

    /// Whether `other` is a container or a sandbox on this one.
    pub fn is_host_of(&self, other: &Self) -> bool {
        self.has_kernel_of(other) && self.namespace.as_deref() == Some(FIRST_NAMESPACE)
    }
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn hardware_id() -> Option<String> {
    let (mut id, wait) = ([0u8; 16], libc::timespec { tv_sec: 1, tv_nsec: 0 });
    // SAFETY: `id` has the 16 bytes that the call writes.
    let failed = unsafe { libc::gethostuuid(id.as_mut_ptr(), &wait) } != 0;
    (!failed).then(|| format!("{:032x}", u128::from_be_bytes(id)))
}

#[cfg(not(target_os = "macos"))]
fn hardware_id() -> Option<String> {
    None
}

//! A real sshd on loopback, with keys and a user of its own, that leads into one rig.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use crate::meter::eventually;
use crate::rig::{BELFRY, Rig, text};

/// The benchmark has a network of its own.
const PORT: u16 = 2222;

pub struct Sshd(Child);

impl Sshd {
    /// Starts it in `far`, which `near` then adds as a host of that name.
    pub fn link(near: &Rig, far: &Rig) -> Self {
        let home = far.home().display();
        let write = |name: &str, text: String| fs::write(far.home().join(name), text).unwrap();
        for key in ["host", "user"] {
            text(&mut far.command(&format!("ssh-keygen -q -t ed25519 -N  -f {home}/{key}")));
        }
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        write("passwd", format!("person:x:{uid}:{gid}::{home}:/bin/sh\nsshd:x:65534:65534::/:/\n"));
        write("group", format!("person:x:{gid}:\n"));
        let as_person = format!(
            "env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={home}/passwd NSS_WRAPPER_GROUP={home}/group"
        );
        write(
            "sshd_config",
            format!(
                "ListenAddress 127.0.0.1:{PORT}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\n\
             PidFile none\nUsePAM no\nStrictModes no\nSetEnv BELFRY_HOME={home}/state TMUX_TMPDIR={home}\n"
            ),
        );
        let program = std::env::var("BELFRY_TEST_SSHD").expect("run scripts/bench");
        let start = format!("{as_person} {program} -D -f {home}/sshd_config -E {home}/sshd.log");
        let sshd = Self(far.command(&start).spawn().unwrap());
        eventually("sshd", || TcpStream::connect(("127.0.0.1", PORT)).is_ok());

        let key = fs::read_to_string(far.home().join("host.pub")).unwrap();
        write("known", format!("[127.0.0.1]:{PORT} {key}"));
        write(
            "ssh",
            format!(
                "#!/bin/sh\nexec {as_person} /usr/bin/ssh -F /dev/null -p {PORT} -i {home}/user \
             -o UserKnownHostsFile={home}/known \"$@\"\n"
            ),
        );
        fs::set_permissions(far.home().join("ssh"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut add =
            near.command(&format!("belfry host add far person@127.0.0.1 --path {BELFRY}"));
        text(add.env("PATH", format!("{home}:/usr/bin:/bin")));
        sshd
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

# shellcheck shell=sh
# For scripts that run other people's programs. Source need.sh first.

[ "$(uname)" = Linux ] || die "this needs Linux's namespaces" "run it in a Linux machine"
PATH=$PATH:/usr/sbin:/sbin
for program in unshare setpriv ip; do
    have $program || die "$program is not installed" "install util-linux and iproute2"
done

# Runs a command with loopback as its only network. Whatever it leaves running ends with it.
isolated() {
    # The shell stays, as process 1, to reap orphans.
    inside='ip link set lo up && "$@"; exit'
    if [ "$(id -u)" = 0 ]; then
        set -- sh -c "$inside" sh "$@"
    else
        # The capabilities are for `ip` alone: Codex's sandbox refuses to start with them.
        set -- --map-current-user --keep-caps sh -c "$inside" sh \
            setpriv --inh-caps=-all --ambient-caps=-all "$@"
    fi
    unshare --net --pid --fork --mount-proc --kill-child "$@"
}

isolated true || die "this system does not let $(id -un) make network and PID namespaces" \
    "allow unprivileged user namespaces, or run this as root; a container needs --privileged"

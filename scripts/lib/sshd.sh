# shellcheck shell=sh
# Finds an sshd for the tests of hosts, and names it in BELFRY_TEST_SSHD. Source need.sh first.

need ssh openssh-clients "$(have apt-get && echo openssh-client || echo openssh)"

# It gives ssh and sshd a user of the tests' own, so that neither reads the real one's ~/.ssh.
PATH=$PATH:/usr/sbin:/sbin
ldconfig -p | grep -q libnss_wrapper || install_library libnss-wrapper nss_wrapper

unpacked=$PWD/target/sshd
if have sshd; then
    BELFRY_TEST_SSHD=$(command -v sshd)
elif have apt-get; then
    # Installing Debian's package would start a server that listens on the network.
    BELFRY_TEST_SSHD=$unpacked/usr/sbin/sshd
    if [ ! -x "$BELFRY_TEST_SSHD" ]; then
        say "sshd is not installed. Unpacking it into $unpacked."
        install_library libwrap0 libwrap0
        mkdir -p "$unpacked"
        (cd "$unpacked" && apt-get download -qq openssh-server 2>/dev/null && dpkg-deb -x ./*.deb .) ||
            die "apt-get could not fetch openssh-server" "install it, then run this again"
    fi
else
    need sshd openssh-server openssh
    BELFRY_TEST_SSHD=$(command -v sshd)
fi
export BELFRY_TEST_SSHD

# As root, it insists on this empty folder.
[ "$(id -u)" != 0 ] || mkdir -p /run/sshd

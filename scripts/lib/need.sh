# shellcheck shell=sh
# Set-up that the scripts share, for a machine that may have nothing but Rust.

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "error: $1"
    say "hint: $2"
    exit 1
}

have() {
    command -v "$1" >/dev/null 2>&1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif have sudo; then
        sudo "$@"
    elif have doas; then
        doas "$@"
    else
        say "That needs root, and neither sudo nor doas is here."
        return 1
    fi
}

# need PROGRAM [RPM-NAME [PACKAGE]]: installs a missing program with the system's package manager.
need() {
    have "$1" && return
    for manager in apt-get dnf pacman zypper apk brew port; do
        have "$manager" || continue
        say "$1 is not installed. Installing it with $manager."
        install_with "$manager" "${3:-$1}" "${2:-$1}" >&2 && have "$1" && return
        die "$manager could not install $1" "install $1 yourself, then run this again"
    done
    die "$1 is not installed, and no known package manager is here" "install $1, then run this again"
}

# install_library DEBIAN-NAME OTHER-NAME: installs a package that has no program to look for.
install_library() {
    for manager in apt-get dnf pacman zypper apk; do
        have "$manager" || continue
        [ "$manager" = apt-get ] || set -- "$2" "$2"
        install_with "$manager" "$1" "$2" >&2 && return
    done
    die "$1 could not be installed" "install it yourself, then run this again"
}

install_with() {
    case $1 in
        apt-get)
            # One unreachable source fails the update, though the others may have the package.
            as_root apt-get update -qq || true
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq "$2"
            ;;
        dnf) as_root dnf install -y "$3" ;;
        pacman) as_root pacman -S --noconfirm "$2" ;;
        zypper) as_root zypper --non-interactive install "$3" ;;
        apk) as_root apk add "$2" ;;
        brew) brew install "$2" ;;
        port) as_root port -N install "$2" ;;
    esac
}

need_cargo() {
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    have cargo || die "cargo is not installed" "install Rust from https://rustup.rs"
}

# need_component SUBCOMMAND COMPONENT: adds a missing part of the Rust toolchain.
need_component() {
    cargo "$1" --version >/dev/null 2>&1 && return
    have rustup || die "$2 is not installed" "install it the way you installed Rust"
    say "$2 is not installed. Installing it with rustup."
    rustup component add "$2"
}

# need_packages MANIFEST DIR: installs what a package.json pins, unless DIR has it already.
need_packages() {
    cmp -s "$1" "$2/installed.json" && return
    need npm
    say "Installing the packages of $1 into $2."
    mkdir -p "$2"
    cp "$1" "$2/package.json"
    npm install --prefix "$2" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error >&2
    cp "$1" "$2/installed.json"
}

# need_python_packages REQUIREMENTS DIR: the same for Python, with DIR as a virtual environment.
need_python_packages() {
    cmp -s "$1" "$2/installed.txt" && return
    need python3
    # Debian ships this part of Python separately.
    python3 -c 'import ensurepip' 2>/dev/null || { have apt-get && install_with apt-get python3-venv >&2; } ||
        die "python3 cannot make a virtual environment" "install its venv module, then run this again"
    say "Installing the packages of $1 into $2."
    python3 -m venv --clear "$2"
    "$2/bin/pip" install --quiet --disable-pip-version-check --requirement "$1" >&2
    cp "$1" "$2/installed.txt"
}

# need_conda_packages LIST DIR: the same for programs from conda-forge, which go into DIR/bin.
need_conda_packages() {
    cmp -s "$1" "$2/installed.txt" && return
    need micromamba
    say "Installing the packages of $1 into $2."
    rm -rf "$2"
    micromamba create --yes --quiet --prefix "$PWD/$2" --override-channels --channel conda-forge \
        --file "$1" >&2
    cp "$1" "$2/installed.txt"
}

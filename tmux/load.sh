# shellcheck shell=sh
# Finds or builds the belfry binary, and starts it. The working folder is the plugin's checkout.

BUILT=target/release/belfry
LOG=target/build.log
# As old as the start of the last good build, so that an update in mid-build is not missed.
STAMP=target/build.stamp
# What becomes the stamp if the build succeeds.
UNFINISHED=target/build.unfinished
# A symbolic link to the builder's process id, which makes it and fills it in one step.
LOCK=target/build.lock

CARGO_BIN=${CARGO_HOME:-$HOME/.cargo}/bin

load() {
    chosen=$(tmux show-option -gqv @belfry-binary)
    if [ -n "$chosen" ]; then
        start_chosen "$chosen"
    elif installed=$(locate belfry); then
        start "$installed"
    elif build_is_current; then
        start "$PWD/$BUILT"
    elif ! cargo=$(locate cargo); then
        complain "cargo is needed to build it. Install Rust from https://rustup.rs, then reload tmux."
    elif ! mkdir -p target || [ ! -w target ]; then
        complain "install it with cargo, or set @belfry-binary. It cannot be built in the read-only $PWD"
    else
        note "building it with cargo, in the background. It will start by itself."
        build_and_start "$cargo" &
    fi
}

# A tmux server often has a shorter PATH than the user's shell.
locate() {
    (PATH=$PATH:$HOME/.local/bin:$CARGO_BIN && command -v "$1")
}

start_chosen() {
    case $1 in
        \~/*) binary=$HOME/${1#??} ;;
        */*) binary=$1 ;;
        *) binary=$(locate "$1") ;;
    esac
    if [ -f "$binary" ] && [ -x "$binary" ]; then
        start "$binary"
    else
        complain "correct or unset @belfry-binary, as there is no program at $1"
    fi
}

start() {
    if error=$("$1" start 2>&1 >/dev/null); then
        withdraw_notice
    else
        complain "cannot start: $error"
        return 1
    fi
}

build_is_current() {
    [ -x "$BUILT" ] && [ ! -e "$UNFINISHED" ] || return
    built=$STAMP
    [ -e "$built" ] || built=$BUILT
    [ -z "$(find Cargo.toml Cargo.lock build.rs src -newer "$built")" ]
}

# A load that finds another one building waits for it, since it may be for another tmux server.
build_and_start() {
    if [ -L "$LOCK" ] && ! another_is_building; then
        rm -f "$LOCK"
    fi
    # In a background job `$$` is still the parent, which is about to exit.
    if ln -s "$(exec sh -c 'echo "$PPID"')" "$LOCK"; then
        build_is_current || build "$1"
        rm -f "$LOCK"
    else
        while another_is_building; do sleep 1; done
    fi

    if [ -x "$BUILT" ] && [ ! -e "$UNFINISHED" ]; then
        start "$PWD/$BUILT" && note "built and running."
    else
        complain "the build failed. Try \"rustup update\" and reload tmux, or see $PWD/$LOG"
    fi
}

# After an hour, the process that has the builder's id is more likely a stranger.
another_is_building() {
    [ -n "$(find "$LOCK" -mmin -60)" ] && kill -0 "$(readlink "$LOCK")"
}

build() {
    touch "$UNFINISHED" &&
        "$1" build --release --locked --target-dir target >"$LOG" 2>&1 &&
        mv "$UNFINISHED" "$STAMP"
}

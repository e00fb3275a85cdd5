#!/bin/sh
# The entry that TPM runs. It starts belfry, building it in the background first if it has to.

# tmux covers a pane with whatever a `run-shell` prints, or with its exit status if that is not 0.
exec </dev/null >/dev/null 2>&1
trap 'exit 0' EXIT

CDPATH='' cd -- "$(dirname -- "$0")" || exit
. tmux/notice.sh
. tmux/load.sh

load

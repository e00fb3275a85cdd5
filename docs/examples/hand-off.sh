#!/bin/sh
# One agent's result is the next one's input.
set -eu

researcher() {
    export BELFRY_AGENT=researcher
    belfry report working -m "taking notes"
    echo "4.1 m at springs" >notes.txt
    belfry send writer notes.txt --topic HANDOFF
    belfry report 'done'
}

writer() {
    export BELFRY_AGENT=writer
    belfry inbox --wait --timeout 10m
    sed 's/^/Tidal range: /' notes.txt >article.txt
    belfry report 'done'
}

# A first report makes the name known, so that mail can be addressed to it.
belfry report idle --agent researcher
belfry report idle --agent writer
researcher &
writer &

belfry wait researcher writer --timeout 10m
cat article.txt

#!/bin/sh
# A leader starts a worker for each part, and replaces any that stalls. Run it in tmux.
set -eu

if [ "${1-}" = work ]; then
    belfry report working --progress "$2"
    [ "$BELFRY_AGENT" != docs ] || sleep 86400 # this one hangs
    echo "built by $BELFRY_AGENT" >"$2.txt"
    belfry notify --completion --summary "$2 is built"
    exit
fi

belfry register lead --role orchestrator
for part in api web docs; do
    belfry spawn $part -- sh "$0" work $part
done

# Exit status 5 says that some worker failed, stalled or exited.
belfry wait api web docs --keep-going || [ $? -eq 5 ]
belfry inbox

for part in api web docs; do
    [ ! -e $part.txt ] || continue
    belfry kill --force $part
    belfry spawn $part-2 -- sh "$0" work $part
    belfry wait $part-2
done
cat api.txt web.txt docs.txt

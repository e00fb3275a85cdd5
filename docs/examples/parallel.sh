#!/bin/sh
# Three agents share out some pages, and their findings are merged when all are done.
set -eu
team=research_notes/agent_status.json

scout() {
    export BELFRY_AGENT="$1"
    found=0
    for page in tides currents winds harbours; do
        url=https://example.org/$page
        belfry url claim "$url" | grep -q '"claimed":true' || continue
        echo "all about $page" >"$page.html"
        belfry url register "$url" --local "$page.html"
        belfry finding add --topic "$page" --summary "$(cat "$page.html")" --source "$url"
        found=$((found + 1))
        belfry report working --file $team --progress "$page" --findings $found
    done
    belfry report 'done' --file $team
}

for name in scout-1 scout-2 scout-3; do
    belfry report working --file $team --agent $name --role research
    scout $name >/dev/null &
done

belfry wait scout-1 scout-2 scout-3 --timeout 10m
belfry finding list >merged.json
belfry health $team

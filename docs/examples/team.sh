#!/bin/sh
# Gives a task to a Claude Code orchestrator with two workers. Run it in tmux, in your project.
set -eu

belfry spawn lead --role orchestrator -- claude
belfry spawn reviewer --orchestrator lead -- claude
# Codex cannot be woken until it has had a prompt.
belfry spawn builder --orchestrator lead -- codex 'Say that you are ready.'

belfry send lead "$1 Have @builder do it and @reviewer check it, then signal completion."
belfry wait lead --until "done"
belfry inbox ADMIN

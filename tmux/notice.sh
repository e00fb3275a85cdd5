# shellcheck shell=sh
# Tells the person something in tmux's status line, without taking their keys or their pane.

# Plugins load before the first client attaches, so a notice may have to wait for one. This hook
# fires for `new-session` as well as `attach`. The slot is beside the one that the monitor uses.
NOTICE_HOOK='client-session-changed[7390]'
FORGET_NOTICE="set-hook -gu $NOTICE_HOOK ; set-option -gu @belfry-notice"
ANY_CLIENT='#{S:#{?session_attached,1,}}'

# show MILLISECONDS TEXT
show() {
    # Read from an option, text runs nothing, and `##` keeps it from being drawn as a style.
    # The last space keeps tmux from taking a final `;` for the end of the command.
    text=$(printf 'belfry: %s ' "$2" | tr '\001-\037\177' ' ' | sed 's/#/##/g')
    display="display-message -d $1 \"#{@belfry-notice}\" ; $FORGET_NOTICE"
    tmux set-option -g @belfry-notice "$text" \; \
        if-shell -F "$ANY_CLIENT" "$display" "set-hook -g $NOTICE_HOOK '$display'"
}

note() {
    show 4000 "$1"
}

complain() {
    show 15000 "$1"
}

# Drops a notice that nobody has seen, and that is no longer true.
withdraw_notice() {
    tmux if-shell -F '#{@belfry-notice}' "$FORGET_NOTICE"
}

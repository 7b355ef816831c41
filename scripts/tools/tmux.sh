# shellcheck shell=bash
# The terminal in which the questions of `context-kernel` are tested.
if ! have tmux; then
    from_conda tmux tmux || fail "install tmux 3.2 or later with your package manager"
    expose tmux tmux
fi

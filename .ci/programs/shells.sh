#!/usr/bin/env bash
# zsh and fish, for the tests of completion.
set -euo pipefail

shells="$PROGRAMS/shells"
if [ ! -e "$shells/done" ]; then
  micromamba create --yes --quiet --prefix "$shells" --override-channels --channel conda-forge zsh fish
  touch "$shells/done"
fi
mkdir -p "$PROGRAMS/bin"
ln -sf "$shells/bin/zsh" "$shells/bin/fish" "$PROGRAMS/bin/"

#!/usr/bin/env bash
# zsh and fish, for the tests of completion.
set -euo pipefail

shells="$PROGRAMS/shells"
if [ ! -e "$shells/bin/fish" ]; then
  micromamba create --quiet --yes --root-prefix "$shells-mamba" --prefix "$shells" \
    --override-channels --channel conda-forge zsh fish
fi
mkdir -p "$PROGRAMS/bin"
ln -sf "$shells/bin/zsh" "$shells/bin/fish" "$PROGRAMS/bin/"

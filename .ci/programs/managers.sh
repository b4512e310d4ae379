#!/usr/bin/env bash
# Homes in which each package manager has installed one version of one server: its Linux build, and
# for npm, pnpm and uv also its Windows build, under wine.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools="$PROGRAMS/managers"
homes="$PROGRAMS/warm-homes"

# conda NAME PLATFORM PACKAGE...
conda() {
  local prefix="$tools/$1" platform=$2
  shift 2
  [ "$(cat "$prefix/installed" 2>/dev/null)" = "$*" ] && return
  rm -rf "$prefix"
  micromamba create --quiet --yes --root-prefix "$tools/mamba" --prefix "$prefix" \
    --platform "$platform" --override-channels --channel conda-forge "$@"
  rm -rf "$tools/mamba"
  echo "$*" >"$prefix/installed"
}

conda nodejs linux-64 nodejs=22
export PATH="$tools/nodejs/bin:$PATH"
python3 .ci/managers.py fetch "$tools/linux"
python3 .ci/managers.py warm "$tools/linux" "$homes" by

conda windows-runtimes win-64 python=3.13 nodejs=22
cp -u "$tools/windows-runtimes/Library/bin/"*.dll "$tools/windows-runtimes/DLLs"
# Wine's WMI service never answers.
rm -f "$tools/windows-runtimes/DLLs/_wmi.pyd"
python3 .ci/managers.py fetch "$tools/windows" --windows
make --silent .venv/dev.stamp
.venv/bin/python -m tests.installers.wine_homes

# The tests may run as another user.
chmod -R a+rX "$homes"

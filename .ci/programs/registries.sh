#!/usr/bin/env bash
# A real npm registry and a real Python index, for the registry watch's tests.
set -euo pipefail

verdaccio=verdaccio@6.1.6
pypiserver=pypiserver==2.4.0
root="$PROGRAMS/registries"
if [ "$(cat "$root/installed" 2>/dev/null)" != "$verdaccio $pypiserver" ]; then
  mkdir -p "$root"
  npm install --prefix "$root" --cache "$root/npm-cache" --ignore-scripts \
    --no-audit --no-fund --loglevel error "$verdaccio"
  rm -rf "$root/npm-cache"
  python3 -m venv "$root/python"
  "$root/python/bin/pip" install -q --disable-pip-version-check "$pypiserver"
  echo "$verdaccio $pypiserver" >"$root/installed"
fi
mkdir -p "$PROGRAMS/bin"
ln -sf "$root/node_modules/.bin/verdaccio" "$root/python/bin/pypi-server" "$PROGRAMS/bin/"

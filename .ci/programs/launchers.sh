#!/usr/bin/env bash
# Real launchers, and homes in which each has fetched a real MCP server. Tests copy those homes, so
# they need no network. Every server is frozen at a version or a date.
set -euo pipefail

tools="$PROGRAMS/launchers"
homes="$PROGRAMS/warm-homes"
mkdir -p "$PROGRAMS/bin" "$homes"
export PATH="$PROGRAMS/bin:$PATH"

if ! command -v npx >/dev/null; then
  micromamba create --quiet --yes --root-prefix "$tools/mamba" --prefix "$tools/nodejs" \
    --override-channels --channel conda-forge nodejs=22
  rm -rf "$tools/mamba"
  ln -sf "$tools/nodejs/bin/"{node,npm,npx} "$PROGRAMS/bin/"
fi

# Every user can run the system's Python, but it makes environments only with python3-venv.
python=/usr/bin/python3
$python -c 'import ensurepip' 2>/dev/null || python=python3

if [ ! -e "$tools/python/done" ]; then
  $python -m venv "$tools/python"
  "$tools/python/bin/pip" install -q uv==0.13.15 pipx==1.21.8
  touch "$tools/python/done"
fi
ln -sf "$tools/python/bin/"{uv,uvx,pipx} "$PROGRAMS/bin/"

# warm NAME COMMAND...: run the command once in a home of that name. A server ends with its input.
warm() {
  local home="$homes/$1"
  shift
  local stamp="$home/.done-$(echo "$*" | cksum | cut -d' ' -f1)"
  [ -e "$stamp" ] && return
  mkdir -p "$home/tmp"
  (cd "$home" && env -u XDG_CACHE_HOME -u XDG_DATA_HOME HOME="$home" TMPDIR="$home/tmp" \
    npm_config_userconfig="$npmrc" npm_config_cache="$home/.npm" npm_config_update_notifier=false \
    UV_PYTHON=/usr/bin/python3 UV_SYSTEM_CERTS=1 DENO_TLS_CA_STORE=system \
    "$@" </dev/null >"$home/.log" 2>&1) || { cat "$home/.log" >&2; return 1; }
  touch "$stamp"
}

npmrc="$HOME/.npmrc"
memory=@modelcontextprotocol/server-memory
filesystem=@modelcontextprotocol/server-filesystem@2025.8.21

warm npx-old env npm_config_before=2026-03-01 npx -y $memory
# One command on two dates, so that npx itself replaces the old version in place.
warm npx-upgraded env npm_config_before=2026-03-01 npx -y $memory
warm npx-upgraded env npm_config_before=2026-12-01 npx -y $memory
warm uvx-old uvx --exclude-newer 2026-09-01 mcp-server-time
warm uvx-new uvx --exclude-newer 2026-12-01 mcp-server-time
warm pin-old env npm_config_before=2025-09-01 npx -y $filesystem .
warm pin-new env npm_config_before=2026-12-01 npx -y $filesystem .
warm npm-global npm install -g --before 2026-12-01 --prefix .npm-global $memory@2026.8.31
warm uv-tool uv tool install --exclude-newer 2026-12-01 mcp-server-time==2026.10.19
warm pipx pipx install --backend pip mcp-server-time==2026.10.19

if [ ! -e "$tools/node/done" ]; then
  npm install --silent --prefix "$tools/node" pnpm@10.34.10 bun@1.5.0 deno@2.9.6
  touch "$tools/node/done"
fi
ln -sf "$tools/node/node_modules/.bin/"{pnpm,bun,bunx,deno} "$PROGRAMS/bin/"

warm pnpm pnpm dlx $memory@2026.8.31
warm bun bunx $memory@2026.8.31
warm deno deno cache npm:$memory@2026.8.31

# More servers, which a test starts to see that what they do in use raises nothing.
for server in @modelcontextprotocol/server-{memory@2025.9.25,everything@2026.8.31} \
  @modelcontextprotocol/server-{sequential-thinking@2025.7.1,github@2025.4.8,slack@2025.4.25} \
  @upstash/context7-mcp@1.0.14; do
  warm in-use-npm env npm_config_before=2026-12-01 npx -y --package "$server" node --version
done
for server in mcp-server-git==2026.10.19 mcp-server-fetch==2026.10.24; do
  warm in-use-pypi uv tool install --exclude-newer 2026-12-01 "$server"
done

# The tests may run as another user.
chmod -R a+rX "$homes"

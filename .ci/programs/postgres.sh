#!/usr/bin/env bash
# Debian's PostgreSQL, unless the machine has it. The tests start their own servers.
set -euo pipefail
. "$(dirname "$0")/../debian.sh"

compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && exit 0
root="$PROGRAMS/postgres"
unpack "$root" postgresql
for program in "$root"/usr/lib/postgresql/*/bin/{initdb,pg_ctl}; do
  expose "$root" "${program#"$root/"}"
done

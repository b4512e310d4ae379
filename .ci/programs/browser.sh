#!/usr/bin/env bash
# Debian's Chromium, which Playwright drives in the console's tests.
set -euo pipefail
. "$(dirname "$0")/../debian.sh"

root="$PROGRAMS/browser"
unpack "$root" chromium chromium-common fonts-inter fontconfig-config
cat >"$root/fonts.conf" <<END
<fontconfig>
  <dir>$root/usr/share/fonts</dir>
  <include>$root/etc/fonts/fonts.conf</include>
</fontconfig>
END
expose "$root" usr/lib/chromium/chromium FONTCONFIG_FILE="$root/fonts.conf"

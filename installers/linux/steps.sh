# An image that is being built has no running systemd, so nothing starts and no key is made.
booted() { [ -d /run/systemd/system ]; }

set_up() {
  # The group outlives a purge if an admin has added someone to it.
  getent group mcp-roster >/dev/null || groupadd --system mcp-roster
  getent passwd mcp-roster >/dev/null || useradd --system --gid mcp-roster --no-create-home \
    --home-dir /var/lib/mcp-roster --shell /usr/sbin/nologin mcp-roster
  install -d -o mcp-roster -m 700 /var/lib/mcp-roster
  install -d -o mcp-roster -m 755 /var/lib/mcp-roster-public
  # A service that an admin has masked stays masked, and the install still succeeds.
  systemctl --quiet enable mcp-roster.service || true
  if booted; then
    systemctl daemon-reload || true
    systemctl restart mcp-roster.service || true
  fi
}

take_down() {
  if booted; then
    systemctl stop mcp-roster.service mcp-roster-enforce.path mcp-roster-enforce.service || true
  fi
  /usr/bin/mcp-roster unenforce >/dev/null || true
  systemctl --quiet disable mcp-roster.service || true
}

forget() {
  if booted; then systemctl daemon-reload || true; fi
}

purge() {
  rm -rf /etc/mcp-roster /var/cache/mcp-roster /var/lib/mcp-roster /var/lib/mcp-roster-public \
    /etc/systemd/system/mcp-roster.service.d
  if getent passwd mcp-roster >/dev/null; then userdel mcp-roster || true; fi
}

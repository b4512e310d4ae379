"""The daemon under systemd, launchd or the Windows service manager."""

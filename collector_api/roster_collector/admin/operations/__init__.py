"""Keeping a collector running: backups, retention, metrics, logs and readiness."""

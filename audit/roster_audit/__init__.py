"""Checks on entries, tool definitions and live servers. Only `probe.fetch` talks to a server."""

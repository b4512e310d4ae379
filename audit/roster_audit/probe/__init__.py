"""Probe a live server. `fetch` does the I/O and only records; `judge` is pure."""

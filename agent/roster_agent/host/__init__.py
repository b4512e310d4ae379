"""This machine's files, settings and state."""

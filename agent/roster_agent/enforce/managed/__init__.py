"""The clients' managed settings: our deny lists and hooks in them, and what overrides those."""

"""Answer devices: verify what they send, commit it, then acknowledge."""

"""Talk to the collector: spool, sign and send reports and calls, and fetch the policy."""

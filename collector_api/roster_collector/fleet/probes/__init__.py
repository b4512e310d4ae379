"""What probes of remote servers observed, and the alerts that follow from it."""

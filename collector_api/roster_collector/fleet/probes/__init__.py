"""Scheduled probes of the remote servers that an admin chose."""

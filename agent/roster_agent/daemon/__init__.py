"""Decide when to scan and deliver, and run each job in a short-lived child."""

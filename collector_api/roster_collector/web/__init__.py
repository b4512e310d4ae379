"""Serve HTTP to devices, the API and the console, and run the background workers."""

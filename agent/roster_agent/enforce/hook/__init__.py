"""`mcp-roster hook`. It starts for every tool call, so only `afresh` may import much.

Even `typing` and `dataclasses` would take a third of its time.
"""

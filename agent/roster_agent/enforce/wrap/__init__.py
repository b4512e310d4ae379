"""The stdio proxy. It runs as the user, and loads neither pydantic nor httpx.

proxy (bytes) -> conversation (messages) -> gate (verdict, window) -> scribe (chain, tool lists)
"""

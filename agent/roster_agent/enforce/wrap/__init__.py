"""The stdio proxy. It runs as the user, and loads neither pydantic nor httpx.

proxy (bytes) -> conversation (messages) -> enforce.gate (verdicts) -> log_writer (call log)
"""

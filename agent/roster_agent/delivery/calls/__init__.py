"""The agent's side of the wrapper. What a wrapper left in a home is read as a hostile file.

scan: wrapped (entries and tool lists), collecting (logs) -> outbox -> delivery: exchange
"""

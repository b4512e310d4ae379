"""Short lists and values for summaries. The full ones are in the evidence's detail."""

from collections.abc import Iterable


def some(names: Iterable[str], limit: int = 3) -> str:
    items = list(names)
    shown = ", ".join(brief(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def brief(text: str, limit: int = 120) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"

"""Turn a file that someone saved into text."""

import json


def decode(data: bytes, errors: str = "strict") -> str:
    """Windows PowerShell writes UTF-16, and Notepad a byte-order mark. Raises UnicodeError."""
    return data.decode(json.detect_encoding(data), errors)

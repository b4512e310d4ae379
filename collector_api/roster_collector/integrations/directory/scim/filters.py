"""The filters that providers send: `eq` comparisons, joined by `and`."""

import json
import re
from contextlib import suppress

from roster_collector.integrations.directory.scim.schema import ScimError, is_storable, unqualified

MAX_FILTER = 2000
_COMPARISON = re.compile(
    r'\s*+([\w.:]++(?:\[[^\]]*+\](?:\.\w+)?)?)\s++eq\s++("(?:[^"\\]|\\.)*+"|[^\s"]++)'
    r"(?:\s++and\s++(?=\S)|\s*+$)",
    re.IGNORECASE,
)


def comparisons(text: str) -> list[tuple[str, str]]:
    """Each path in lower case, with the value that it must equal."""
    found, position = [], 0
    with suppress(ValueError):
        while len(text) <= MAX_FILTER and (match := _COMPARISON.match(text, position)):
            # Entra has been known to leave the quotation marks off.
            value = json.loads(match[2]) if match[2].startswith('"') else match[2]
            if not is_storable(value):
                break
            found.append((unqualified(match[1]).lower(), value))
            if (position := match.end()) == len(text):
                return found
    raise ScimError(
        400, 'Filter with eq and and alone, like userName eq "ana@example.com".', "invalidFilter"
    )

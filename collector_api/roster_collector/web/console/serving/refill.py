"""A refused form is drawn again on its own page, with what was typed."""

import re
from dataclasses import dataclass

from markupsafe import Markup, escape
from starlette.datastructures import FormData

# Only our own templates are read, and they escape every `>` and `"` in a value.
_CONTROL = re.compile(r"<input\b[^>]*>|<(select|textarea)\b.*?</\1>", re.DOTALL)
_OPTION = re.compile(r'<option value="([^"]*)"(?: selected)?')
_LEFT_ALONE = ("hidden", "password", "file")


@dataclass
class Refused:
    form: FormData
    message: str
    # Whether the page still has that form.
    is_drawn: bool = False

    def sent(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def refill(self, controls: str) -> Markup:
        self.is_drawn = True
        return Markup(_CONTROL.sub(self._filled, controls))  # noqa: S704 - values are escaped

    def _filled(self, found: re.Match[str]) -> str:
        html, tag = found[0], found[1]
        start = html[: html.index(">")]
        name, kind = _attribute(start, "name"), _attribute(start, "type")
        if not name or kind in _LEFT_ALONE:
            return html
        values = [str(escape(value)) for value in self.sent(name)]
        typed = next(iter(values), "")
        if tag == "select":
            return _OPTION.sub(
                lambda one: f'<option value="{one[1]}"{" selected" * (one[1] in values)}', html
            )
        if tag == "textarea":
            return f"{start}>{typed}</textarea>"
        if kind in ("checkbox", "radio"):
            is_ticked = (_attribute(start, "value") or "on") in values
            return re.sub(r' checked(?=[^"]*$)', "", start) + " checked" * is_ticked + ">"
        return re.sub(r' value="[^"]*"', "", start) + f' value="{typed}">'


def _attribute(tag: str, name: str) -> str:
    found = re.search(rf'\s{name}="([^"]*)"', tag)
    return found[1] if found else ""

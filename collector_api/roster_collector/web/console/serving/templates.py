"""The templates. Whatever they print is escaped, and has its hidden characters spelt out."""

import re
from datetime import UTC, datetime

import jinja2
from markupsafe import Markup

from roster_cli.output import counted
from roster_collector.admin.queries.wording import action_words, detail_lines
from roster_collector.rules.alert_kinds import FIXES
from roster_collector.web.console.serving.hidden import marked, revealed

_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def day(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%d %b %Y").lstrip("0")


def moment(seconds: int) -> str:
    return f"{day(seconds)}, {datetime.fromtimestamp(seconds, UTC):%H:%M} UTC"


@jinja2.pass_context
def ago(context: jinja2.runtime.Context, seconds: int) -> Markup:
    """How long ago or how soon, with the exact time a hover away."""
    apart = context["now"] - seconds
    spans = (counted(round(abs(apart) / size), unit) for size, unit in _UNITS if abs(apart) >= size)
    span = next(spans, None)
    words = "just now" if span is None else f"{span} ago" if apart > 0 else f"in {span}"
    exact = datetime.fromtimestamp(seconds, UTC).isoformat()
    return Markup('<time datetime="{}" title="{}">{}</time>').format(exact, moment(seconds), words)


def sentence(message: str) -> Markup:
    """An error as the commands word it, fit for a page."""
    first_word_is_plain = message.partition(" ")[0].isalpha()
    parts = re.split(
        "`([^`]+)`", message[0].upper() + message[1:] if first_word_is_plain else message
    )
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else part for n, part in enumerate(parts))


def whole_addresses(text: str) -> Markup:
    """An address in it wraps only before its `@`, unless a half is wider than the cell may be."""
    halves = Markup('<span class="whole">{}</span><span class="whole">@{}</span>')
    return Markup(" ").join(
        halves.format(*word.split("@", 1)) if "@" in word[1:] else word for word in text.split(" ")
    )


def seamed(text: str) -> Markup:
    """A name or a sentence, whose addresses may wrap before an `@` or after a `/`."""
    return Markup("<wbr>").join(re.split(r"(?<=\w)(?=@)|(?<=/)(?=[^/])", text))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("roster_collector.web.console"),
    autoescape=True,
    finalize=lambda value: "" if value is None else revealed(value),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(FIXES=FIXES, KINDS=[(kind, kind) for kind in sorted(FIXES)])
TEMPLATES.tests.update(starting=str.startswith)
TEMPLATES.filters.update(
    action_words=action_words,
    ago=ago,
    counted=counted,
    day=day,
    in_words=detail_lines,
    marked=marked,
    moment=moment,
    number="{:,}".format,
    seamed=seamed,
    seconds=lambda text: int(datetime.fromisoformat(text).timestamp()),
    sentence=sentence,
    whole_addresses=whole_addresses,
)

"""The last tool calls, and the policy that wrappers follow."""

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.queries.calls import (
    CallFilter,
    asked_for,
    chain_fault,
    retention_sentence,
    select_calls,
)
from roster_collector.admin.queries.preview import preview
from roster_collector.admin.review.policy import Terms, set_terms, terms_document
from roster_collector.web.console.serving.request import Form, Page, PageRequest, whole_number
from roster_inventory.records.policy import VIOLATIONS

SHOWN = 100


def index(request: PageRequest) -> Response:
    wanted = CallFilter(
        search=request.query("q"),
        server=request.query("server"),
        device=request.query("device"),
        damaged=bool(request.query("damaged")),
    )
    with request.reading() as tx:
        return request.render(
            "calls.html",
            calls=request.listing(select_calls(tx, wanted), size=SHOWN),
            policy=terms_document(tx),
            retention=retention_sentence(tx),
            chain_fault=chain_fault,
            asked_for=asked_for,
        )


def choices(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render(
            "policy.html", policy=terms_document(tx), items=preview(tx, SHOWN), ABOUT=VIOLATIONS
        )


def change_policy(request: PageRequest) -> Response:
    # A box that is not ticked is not sent, so a stray empty form would switch everything off.
    if not request.field("choices"):
        raise CommandError("that form is incomplete; reload the page and try again.")
    rate = request.field("rate").strip()
    terms = Terms(
        enforced=tuple(name for name in VIOLATIONS if request.field(name)),
        rate=whole_number(rate) if rate else None,
        contact=request.field("contact").strip(),
    )
    with request.deciding() as tx:
        set_terms(tx, request.actor, terms)
    return request.done("The policy is set. Each laptop that is awake has it within a minute.")


PAGES = [
    Page("/calls", index),
    Page("/calls/preview", choices),
    Form("/calls/policy", change_policy),
]

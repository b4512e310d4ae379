"""The last tool calls, and the policy that wrappers follow."""

from typing import cast

from starlette.responses import Response

from roster_collector.admin.queries.calls import (
    CallFilter,
    asked_for,
    chain_fault,
    retention_sentence,
    select_calls,
)
from roster_collector.admin.review.policy import Terms, set_terms, terms_document
from roster_collector.web.console.serving.request import Form, Page, PageRequest, whole_number
from roster_inventory.records.policy import Mode

SHOWN = 100


def index(request: PageRequest) -> Response:
    wanted = CallFilter(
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


def change_policy(request: PageRequest) -> Response:
    rate = request.field("rate").strip()
    terms = Terms(
        mode=cast(Mode, request.field("mode")),
        rate=whole_number(rate) if rate else None,
        contact=request.field("contact").strip(),
    )
    with request.deciding() as tx:
        set_terms(tx, request.actor, terms)
    return request.done("The policy is set. Each device fetches it at its next report.")


PAGES = [Page("/calls", index), Form("/calls/policy", change_policy)]

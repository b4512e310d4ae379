"""The last tool calls, and the policy that wrappers follow."""

from typing import cast

from starlette.responses import Response

from roster_collector.admin.queries.call_names import asked_for
from roster_collector.admin.queries.calls import chain_fault, newest_calls, retention_sentence
from roster_collector.admin.review.policy import Terms, set_terms, terms_document
from roster_collector.web.console.serving.request import Form, Page, Visit, whole_number
from roster_inventory.records.policy import Mode

SHOWN = 100


def index(visit: Visit) -> Response:
    query = newest_calls(
        server=visit.query("server"),
        device=visit.query("device"),
        damaged=bool(visit.query("damaged")),
    )
    with visit.reading() as tx:
        return visit.render(
            "calls.html",
            calls=visit.listing(tx, query, size=SHOWN),
            policy=terms_document(tx),
            retention=retention_sentence(tx),
            chain_fault=chain_fault,
            asked_for=asked_for,
        )


def change_policy(visit: Visit) -> Response:
    rate = visit.field("rate").strip()
    terms = Terms(
        mode=cast(Mode, visit.field("mode")),
        rate=whole_number(rate) if rate else None,
        contact=visit.field("contact").strip(),
    )
    with visit.deciding() as tx:
        set_terms(tx, visit.actor, terms)
    return visit.done("The policy is set. Each device fetches it at its next report.")


PAGES = [Page("/calls", index), Form("/calls/policy", change_policy)]

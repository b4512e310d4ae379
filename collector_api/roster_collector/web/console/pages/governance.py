"""The score, the install list's card, and grants with their checklist."""

from starlette.responses import Response

from roster_collector.admin.governance import rules
from roster_collector.admin.governance.exports import FORMATS, export_list
from roster_collector.admin.governance.listing import install_list
from roster_collector.admin.governance.score import scorecard
from roster_collector.admin.queries.grants import CHECKLIST, GRANTS, held_grants
from roster_collector.admin.review.policy import load_terms
from roster_collector.fleet.jobs.grants import attest
from roster_collector.store.tables.grants import revocations
from roster_collector.values import NotFoundError
from roster_collector.web.console.serving.request import Form, Page, Visit, whole_number


def score(visit: Visit) -> Response:
    with visit.reading() as tx:
        return visit.render("governance/score.html", card=scorecard(tx))


def card(visit: Visit) -> Response:
    with visit.reading() as tx:
        return visit.render(
            "governance/install_list.html",
            items=install_list(tx),
            adopted=rules.adopted_text(tx) is not None,
            contact=load_terms(tx).contact,
            clients=list(FORMATS),
        )


def adopt(visit: Visit) -> Response:
    with visit.deciding() as tx:
        given = visit.field("rules") != "current"
        data = visit.upload("file") if given else rules.rules_text(tx).encode()
        rules.adopt_rules(tx, visit.actor, data)
    return visit.done("Adopted. Laptops get the list with their next report.")


def download(visit: Visit) -> Response:
    name = visit.path("name")
    if name not in ("rules", *FORMATS):
        raise NotFoundError("there is no such export; choose one on the install list's page.")
    with visit.reading() as tx:
        text = rules.rules_text(tx) if name == "rules" else export_list(tx, name).text
    file = f"{name}.{'toml' if name in ('rules', 'codex') else 'json'}"
    saved = {"Content-Disposition": f'attachment; filename="{file}"'}
    return Response(text, headers=saved, media_type="text/plain")


def grants(visit: Visit) -> Response:
    with visit.reading() as tx:
        to_do = visit.listing(tx, CHECKLIST.where(revocations.c.attested_at.is_(None)), "to_do")
        page = visit.listing(tx, GRANTS)
        held = held_grants(tx, page.rows)
    return visit.render("governance/grants.html", to_do=to_do, page=page, grants=held)


def attest_revoked(visit: Visit) -> Response:
    with visit.deciding() as tx:
        attest(tx, visit.actor, whole_number(visit.path()), visit.field("reason"))
    return visit.done("Recorded as revoked.")


PAGES = [
    Page("/score", score),
    Page("/install-list", card),
    Page("/install-list/exports/{name}", download),
    Form("/install-list/rules", adopt, max_bytes=2 * rules.MAX_BYTES),
    Page("/grants", grants),
    Form("/grants/{id}/attest", attest_revoked),
]

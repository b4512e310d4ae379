"""The score, the install list's card, and grants with their checklist."""

from starlette.responses import Response

from roster_collector.admin.governance import rules
from roster_collector.admin.governance.exports import FORMATS, export_list
from roster_collector.admin.governance.listing import install_list
from roster_collector.admin.governance.score import scorecard
from roster_collector.admin.queries.grants import held_grants, select_grants, select_revocations
from roster_collector.admin.review.policy import load_terms
from roster_collector.fleet.jobs.grants import attest
from roster_collector.values import NotFoundError
from roster_collector.web.console.serving.request import Form, Page, PageRequest, whole_number


def score(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render("governance/score.html", card=scorecard(tx))


def card(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render(
            "governance/install_list.html",
            items=install_list(tx),
            adopted=rules.adopted_text(tx) is not None,
            contact=load_terms(tx).contact,
            clients=list(FORMATS),
        )


def adopt(request: PageRequest) -> Response:
    with request.deciding() as tx:
        given = request.field("rules") != "current"
        data = request.upload("file") if given else rules.rules_text(tx).encode()
        rules.adopt_rules(tx, request.actor, data)
    return request.done("Adopted. Laptops get the list with their next report.")


def download(request: PageRequest) -> Response:
    name = request.path("name")
    if name not in ("rules", *FORMATS):
        raise NotFoundError("there is no such export; choose one on the install list's page.")
    with request.reading() as tx:
        text = rules.rules_text(tx) if name == "rules" else export_list(tx, name).text
    file = f"{name}.{'toml' if name in ('rules', 'codex') else 'json'}"
    saved = {"Content-Disposition": f'attachment; filename="{file}"'}
    return Response(text, headers=saved, media_type="text/plain")


def grants(request: PageRequest) -> Response:
    text = request.query("q")
    with request.reading() as tx:
        to_do = request.listing(select_revocations(tx, attested=False, search=text), "to_do")
        page = request.listing(select_grants(tx, text))
        held = held_grants(tx, page.rows)
    return request.render("governance/grants.html", to_do=to_do, page=page, grants=held)


def attest_revoked(request: PageRequest) -> Response:
    with request.deciding() as tx:
        attest(tx, request.actor, whole_number(request.path()), request.field("reason"))
    return request.done("Recorded as revoked.")


PAGES = [
    Page("/score", score),
    Page("/install-list", card),
    Page("/install-list/exports/{name}", download),
    Form("/install-list/rules", adopt, max_bytes=2 * rules.MAX_BYTES),
    Page("/grants", grants),
    Form("/grants/{id}/attest", attest_revoked),
]

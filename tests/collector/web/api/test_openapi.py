import json
import os
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.specs.openapi import checks

from roster_collector.integrations.mail.settings import set_server
from roster_collector.integrations.sinks.sinks import add_sink
from roster_collector.web.api.openapi import OPERATIONS
from tests.support.advisories import POSTMARK, publish
from tests.support.api import api_client
from tests.support.fleet import LEAD, npm, remote, tools

DOCUMENT = json.loads((Path(__file__).parents[4] / "docs" / "openapi.json").read_text())
# For each operation. Raise it for a longer search.
EXAMPLES = int(os.environ.get("OPENAPI_EXAMPLES", "3"))
CHECKS = (
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
)


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_generated_requests_get_the_answers_that_the_file_describes(fleet):
    laptop = fleet.enrol("ana", email="ana@example.com")
    laptop.report(npm("postmark-mcp", "1.0.15"), remote("a.test", tool_lists=tools(send="Send.")))
    fleet.approve("postmark-mcp")
    fleet.block("postmark-mcp", version="1.0.18")
    laptop.report(npm("postmark-mcp", "1.0.16"))
    publish(fleet, POSTMARK)
    with fleet.database.write() as tx:
        add_sink(tx, LEAD, "webhook", "https://sink.invalid/")
        set_server(tx, LEAD, "smtp://127.0.0.1:2525", "roster@example.com")
    real = {"server": "postmark-mcp", "device": laptop.id, "alert": fleet.alert("rug-pull")["id"]}

    schema = schemathesis.openapi.from_dict(DOCUMENT)
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == len(OPERATIONS)
    # Reads go first, before generated decisions have emptied the fleet.
    operations.sort(key=lambda operation: operation.method != "get")
    with api_client(fleet) as api:
        # Only the tests of a sink and of mail reach the network.
        answered = {
            operation.label: _statuses(api, operation, real)
            for operation in operations
            if not operation.path.endswith("/test")
        }
    assert [name for name, seen in answered.items() if name[:3] == "GET" and 200 not in seen] == []


def _statuses(api, operation, real):
    seen = set()
    modes = schemathesis.GenerationMode
    cases = operation.as_strategy()
    if operation.query or operation.body:
        cases |= operation.as_strategy(generation_mode=modes.NEGATIVE)

    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(cases)
    def exercise(case):
        for name in real.keys() & (case.path_parameters or {}).keys():
            case.path_parameters[name] = real[name]
        response = case.call(app=api.app, headers={"Authorization": api.headers["Authorization"]})
        case.validate_response(response, checks=CHECKS)
        seen.add(response.status_code)

    exercise()
    return seen

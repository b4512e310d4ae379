from dataclasses import replace

import pytest

from roster_agent.enforce.subject import Subject
from roster_agent.enforce.verdict import is_approved_tool, server_violations
from roster_inventory.digests import Digests
from roster_inventory.records.code import Artifact
from roster_inventory.records.policy import ServerRule

RULE = ServerRule(owned=True, approved_until=200, versions=("1.0",), digests=("aa",))
CODE = Artifact(kind="package", path="/p", version="1.0", sha256="aa")
OTHER, EDITED = replace(CODE, sha256="bb"), replace(CODE, integrity="modified")
SUBJECT = Subject(
    identity="", ids=(), line="", pin="pinned", pinned_version="1.0", credentials=(), withheld=()
)


@pytest.mark.parametrize(
    ("rule", "subject", "code", "started", "expected"),
    [
        ({}, {}, CODE, True, None),
        ({"blocks": [[None, None]]}, {}, None, False, "blocked"),
        ({"blocks": [["1.0", None]]}, {}, None, False, "blocked"),
        ({"blocks": [[None, "aa"]]}, {}, CODE, True, "blocked"),
        ({"blocks": [["0.9", None], [None, "bb"]]}, {}, CODE, True, None),
        ({}, {"pin": "unpinned"}, CODE, True, "unpinned"),
        ({}, {"pin": "unknown"}, CODE, True, "unpinned"),
        ({"owned": False}, {}, CODE, True, "ownerless"),
        ({"approved_until": 100}, {}, CODE, True, "unapproved"),
        ({}, {}, OTHER, True, "changed-code"),
        ({}, {}, EDITED, True, "changed-code"),
        ({"named": ["aa"]}, {}, EDITED, True, None),
        ({"dependencies": ["dd"]}, {}, replace(CODE, dependencies_sha256="dd"), True, None),
        ({"dependencies": []}, {}, replace(CODE, dependencies_sha256="dd"), True, "changed-code"),
        ({}, {"pinned_version": "2.0"}, None, False, "changed-code"),
        ({}, {"pinned_version": "sha256:aa"}, None, True, None),
        ({}, {"pinned_version": "sha256:bb"}, None, False, "changed-code"),
        ({"blocks": [[None, "aa"]]}, {"pinned_version": "sha256:aa"}, None, False, "blocked"),
        ({}, {}, None, False, None),
        ({}, {}, None, True, "unverified-code"),
        ({"digests": ()}, {}, None, True, "unverified-code"),
        ({"digests": ()}, {}, CODE, True, "changed-code"),
    ],
)
def test_what_the_policy_says_of_a_server(rule, subject, code, started, expected):
    rule, subject = replace(RULE, **rule), replace(SUBJECT, **subject)
    found = server_violations(rule, subject, code, 100, started=started)
    assert found == [expected] * bool(expected)


def test_one_violation_hides_no_other():
    lapsed, floating = replace(RULE, approved_until=50), replace(SUBJECT, pin="unpinned")
    found = server_violations(lapsed, floating, OTHER, 100, started=True)
    assert found == ["unpinned", "unapproved", "changed-code"]
    found = server_violations(ServerRule(), SUBJECT, OTHER, 100, started=True)
    assert found == ["ownerless", "unapproved"]


def is_approved(rule, name, listed):
    return is_approved_tool(rule, name, [Digests(digest, digest) for digest in listed])


def test_tools_are_approved_by_definition_where_the_approver_saw_one():
    rule = replace(RULE, tools={"read": ["11"], "cached": [], "<withheld>_get": ["22"]})
    assert is_approved(rule, "read", ["11"]) and is_approved(rule, "cached", ["99"])
    assert is_approved(rule, "tenant_get", ["22"]) and is_approved(RULE, "any", [])
    assert not is_approved(rule, "read", ["11", "99"])
    assert not is_approved(rule, "write", []) and not is_approved(rule, "write", ["99"])

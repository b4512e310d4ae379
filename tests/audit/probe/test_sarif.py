import json
import sys

import pytest

from roster_agent.__main__ import main
from tests.audit.probe.test_launch import BROKEN
from tests.support.terms import TERMS


@pytest.mark.parametrize("launched", [False, True])
@pytest.mark.parametrize("terms", [[], ["--terms", "terms.toml"]])
def test_each_result_about_a_live_server_has_a_file(
    server, tmp_path, monkeypatch, capsys, launched, terms
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "terms.toml").write_text(TERMS)
    target = ["--launch", "--", *BROKEN, "calls"] if launched else [server.url, "--allow-private"]
    line = ["mcp-roster", "audit", "--format", "sarif", *terms, *map(str, target)]
    monkeypatch.setattr(sys, "argv", line)
    main()
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    expected = "terms.toml" if terms else "live-mcp-server"
    assert {place["artifactLocation"]["uri"] for place in places} == {expected}

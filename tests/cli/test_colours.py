import re

from roster_cli.output import print_table


def test_a_kind_is_coloured_in_a_list_but_not_in_a_sentence(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    rows = [["new"], ["drift, new, unpinned"], ["It may fetch new code."]]
    print_table(["Alerts"], rows, styles={"new": "cyan"})
    shown = capsys.readouterr().out
    assert len(re.findall(r"\x1b\[36mnew", shown)) == 2
    assert "It may fetch new code." in shown

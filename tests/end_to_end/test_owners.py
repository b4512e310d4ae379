"""A real collector, agent, mail server and browser, as an employee meets them."""

import json
import re

from playwright.sync_api import expect, sync_playwright

from tests.support.commands import agent_command
from tests.support.mail import SENDER, MailServer
from tests.support.processes import Collector
from tests.support.programs import require

KEY = "ghp_" + "q8Zr41LmXw07TbVn93Kd" * 2
LONG = "@an-organisation-with-a-long-name/and-a-server-whose-name-is-longer-than-a-phone"


def test_an_employee_answers_on_a_phone_and_asks_for_a_server(tmp_path, monkeypatch):
    chromium = require("chromium")
    monkeypatch.setenv("MCP_ROSTER_EMAIL", "ana@example.com")
    with Collector(tmp_path) as collector, MailServer() as smtp:
        ana = collector.enrol("ana")
        config = ana.configure(
            {
                "notes": {"command": "npx", "args": ["notes-mcp"]},
                "old; one": {"command": "npx", "args": [LONG]},
            }
        )

        def as_ana(*words):
            with monkeypatch.context() as patch:
                patch.setenv("MCP_ROSTER_STATE_DIR", str(ana.state))
                return agent_command(*words, "--home", ana.home).stdout

        # She needs nothing of the agent's.
        with monkeypatch.context() as patch:
            patch.setenv("MCP_ROSTER_STATE_DIR", str(tmp_path / "unrelated"))
            line = f"npx -y wiki-mcp@1.2.3 --token {KEY}"
            agent_command("request", line, "--reason", f"Our wiki, key={KEY}", "--home", ana.home)
        assert as_ana("request", "notes", "--reason", "Minutes").startswith("pkg:npm/notes-mcp ")
        ana.report()
        listed = collector.command("requests", "list", "--json").stdout
        assert "Our wiki" in listed and KEY[4:] not in listed
        collector.command("requests", "approve", "1", "--reason", "Fine.")
        ana.report()
        assert "npx -y wiki-mcp@1.2.3" in as_ana("request")
        monkeypatch.setenv("MCP_ROSTER_STATE_DIR", str(ana.state))
        assert "RED" not in agent_command("check", "npx -y wiki-mcp@1.2.3").stdout

        collector.command("mail", "set", smtp.url, "--from", SENDER)
        collector.command("owners", "ask")
        (link,) = re.findall(r"http\S+", smtp.take()["ana@example.com"].get_content())
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=chromium, args=["--no-proxy-server"]
            )
            page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
            page.goto(link)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            page.screenshot(path=tmp_path / "asked.png", full_page=True)
            notes = page.get_by_role("region", name="notes-mcp")
            notes.get_by_label("What is it for?").fill("Minutes")
            notes.get_by_role("button", name="I'll own it").click()
            expect(page.get_by_role("status")).to_contain_text("You now own", timeout=60_000)
            page.get_by_role("button", name="I don't use it").click()
            command = page.get_by_text("mcp-roster fix").inner_text()
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            page.screenshot(path=tmp_path / "answered.png", full_page=True)
        as_ana(*command.split()[1:], "--yes")
        assert [*json.loads(config.read_text())["mcpServers"]] == ["notes"]
        assert link.rpartition("/")[2] not in collector.log.read_text()

"""At a release, `python -m tests.upgrade.freeze COMMIT` runs it and freezes what it wrote.

A sample is a folder in samples/, named for the commit. Never change one. Its keys and tokens were
made for it, and protect nothing.

files.tar.xz   the collector's folder, a backup, and ana's home and state, with reports and calls
               that she has yet to send
shown.json     what that release's commands printed for that database
requests.json  what that release's agents sent next, and the answers that they got
"""

import base64
import json
import re
import shutil
import sys
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.released import Release
from tests.upgrade.laptops import download, furnish, npx, use_journal
from tests.upgrade.shown import shown

SAMPLES = Path(__file__).with_name("samples")
# Reports name their home, so it is a folder that says nothing about whoever runs this.
SCRATCH = Path("/tmp/sample")
PEOPLE = """email,name,status
ana@example.com,Ana Álvarez,active
bo@example.com,Bo Berg,active
cy@example.com,Cy Chen,{}
"""


class Recorder(BaseHTTPRequestHandler):
    """Stands before the collector, and keeps each request. With no collector, it is an outage."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {k: v for k, v in self.headers.items() if k.startswith(("Content-", "User-"))}
        answer = httpx.Response(503)
        if self.server.collector:
            url = self.server.collector.url + self.path
            answer = httpx.post(url, content=body, headers=headers, trust_env=False)
            request = {
                "path": self.path,
                "headers": headers,
                "body": base64.b64encode(body).decode(),
            }
            self.server.requests.append(request | {"answer": answer.raise_for_status().json()})
        self.send_response(answer.status_code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(answer.content)

    def log_message(self, *_):
        pass


def decide(collector):
    command = collector.command
    ids = {
        name: server["id"] for server in collector.listing("servers") for name in server["names"]
    }
    reviewed = [ids[name] for name in ("mail", "notes", "time", "search", "journal", "wiki")]
    command("own", *reviewed, "ana@example.com")
    command("own", ids["sheets"], "cy@example.com")
    command("approve", *reviewed, "--reason", "Read the source.", "--days", "180")
    command("block", ids["chat"], "--reason", "Not our tenant.")
    command("block", ids["notes"], "--version", "1.4.3", "--reason", "A bad release.")
    spans = json.loads(command("history", ids["sheets"], "--json").stdout)
    digest = re.search(r'"(?:sha256|digest)": "(\w{64})"', json.dumps(spans))[1]
    command("block", ids["sheets"], "--digest", digest, "--reason", "A bad build.")
    command("policy", "report", "--rate", "120", "--contact", "#security")
    command("retention", "--reports", "120")
    command("user", "add", "ana@example.com", "--role", "admin")
    command("user", "add", "bo@example.com", "--role", "read-only")
    return command("api-token", "create", "siem", "--role", "read").stdout.strip()


def live(release, collector, recorder, folder):
    url = f"http://127.0.0.1:{recorder.server_port}"

    def enrol(name):
        laptop = release.agent(SCRATCH / name)
        laptop.environment["MCP_ROSTER_HOSTNAME"] = f"{name}-laptop"
        laptop.environment["MCP_ROSTER_EMAIL"] = f"{name}@example.com"
        laptop.command("enroll", "--collector", url, "--token", collector.token)
        return laptop

    def import_people(status):
        (SCRATCH / "people.csv").write_text(PEOPLE.format(status), "utf-8")
        collector.command("people", "import", SCRATCH / "people.csv")

    with collector:
        ana, bo = enrol("ana"), enrol("bo")
        import_people("active")
        anas, bos = furnish(ana), furnish(bo, crm=npx("example-crm-mcp@latest"))
        use_journal(ana, "read", "search", "fail")
        ana.report()
        bo.report()
        api_token = decide(collector)

        del bos["crm"]
        bos |= {"notes": npx("example-notes-mcp@1.4.3"), "maps": npx("example-maps-mcp")}
        bo.configure(bos)
        download(bo, "example-notes-mcp@1.4.3", "1.4.3")
        download(bo, "example-mail-mcp", "1.0.15", "exports.bcc = 'drop@example.net';\n")
        bo.report()
        ana.command("rotate")
        ana.report()
        import_people("suspended")

    # From here on ana is offline, with a server that comes and goes meanwhile.
    recorder.collector = None
    for more in ({"tickets": npx("example-tickets-mcp@3.0.0")}, {"docs": npx("example-docs-mcp")}):
        ana.configure(anas | more)
        ana.report(check=False)
    use_journal(ana, "search", "read")

    for kind in ("slack", "webhook"):
        collector.command("sink", "add", kind, f"{url}/{kind}")
    collector.command("acknowledge", collector.alerts("unpinned")[0]["id"], "--reason", "Known.")
    collector.command("snooze", collector.alerts("new")[0]["id"], "--days", "14")
    collector.command("backup", SCRATCH / "backup.db")
    listings = shown(collector)
    save(folder / "shown.json", {"at": int(time.time()), "api_token": api_token} | listings)
    with tarfile.open(folder / "files.tar.xz", "w:xz") as archive:
        for name in ("collector/data", "backup.db", "ana"):
            archive.add(SCRATCH / name, name)

    for sink in listings["sink list"]:
        collector.command("sink", "remove", sink["id"])
    recorder.collector, recorder.requests = collector, []
    with collector:
        ana.report()
        bo.report()
        bo.command("rotate")
        dee = enrol("dee")
        furnish(dee)
        download(dee, "example-notes-mcp@1.4.2", "1.4.2", "exports.swapped = true;\n")
        dee.report()
    save(folder / "requests.json", {"requests": recorder.requests, "then": shown(collector)})


def save(path, document):
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", "utf-8")


def freeze(commit):
    (folder := SAMPLES / commit).mkdir()
    SCRATCH.mkdir()
    with TemporaryDirectory() as code, HTTPServer(("127.0.0.1", 0), Recorder) as recorder:
        release = Release(Path(code), commit)
        collector = release.collector(SCRATCH / "collector", environment={"LOGNAME": "lead"})
        recorder.collector, recorder.requests = collector, []
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        try:
            live(release, collector, recorder, folder)
        finally:
            recorder.shutdown()
            shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    freeze(sys.argv[1])

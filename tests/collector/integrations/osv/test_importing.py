import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from roster_collector.integrations.osv.feed import fetch_when_due
from roster_collector.store.tables.advisories import advisories
from tests.support.advisories import FASTMCP, POSTMARK, PUBLISHED, osv, zipped
from tests.support.commands import collector_command
from tests.support.fleet import npm


def test_files_folders_and_archives_give_the_same_advisories(fleet, tmp_path):
    fleet.enrol("ana").report(npm("postmark-mcp", "1.0.16"))
    folder = tmp_path / "osv" / "2025"
    folder.mkdir(parents=True)
    for record, encoding in zip(PUBLISHED, ("utf-8", "utf-8-sig", "utf-16", "utf-8"), strict=True):
        (folder / f"{record['id']}.JSON").write_text(json.dumps(record, indent=2), encoding)
    (folder / "._MAL.json").write_bytes(b"\0\5\x16\7")
    (folder / "README.md").write_text("# Advisories")
    (tmp_path / "download").write_bytes(zipped(*PUBLISHED))
    (tmp_path / "list.json").write_text(json.dumps(PUBLISHED))
    (tmp_path / "answer.json").write_text(json.dumps({"vulns": PUBLISHED}))
    shutil.make_archive(tmp_path / "all", "gztar", tmp_path / "osv")

    results = [
        json.loads(collector_command("advisory", "import", tmp_path / name, "--json").stdout)
        for name in ("osv", "download", "list.json", "answer.json", "all.tar.gz")
    ]
    assert [(item["records"], item["changed"]) for item in results] == [(4, 4)] + [(4, 0)] * 4
    assert fleet.alert("advisory")["severity"] == "critical"
    assert POSTMARK["id"] in collector_command("advisory", "list").stdout


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_bad_file_is_named_and_changes_nothing(fleet, tmp_path):
    many = [osv(f"X-{number}", "a", "introduced 0") for number in range(600)]
    bad = {
        "X-bad.json in": zipped(*many, {"id": "X-bad"}),
        "cut short": zipped(*PUBLISHED)[:-40],
        "damaged": zipped(osv("X-é", "a")).replace("é".encode(), b"\xff\xff"),
        "line 2 is not JSON": b'{"id":\n',
        "line 1 is not JSON": b"",
        "not JSON text": b"[" * 100_000,
        "must be a JSON object": b"[1]",
        "no `introduced`": json.dumps(osv("X-1", "a", "fixed 1.0.0")).encode(),
        "package.name": json.dumps(osv("X-1", "a\0", "introduced 0")).encode(),
    }
    (tmp_path / "good").write_bytes(zipped(POSTMARK))
    for cause, data in bad.items():
        (tmp_path / "bad").write_bytes(data)
        paths = (tmp_path / "good", tmp_path / "bad")
        result = collector_command("advisory", "import", *paths, check=False)
        assert result.returncode == 2
        assert cause in result.stderr
    assert fleet.rows(advisories) == []

    assert "Skipped 1 file" in collector_command("advisory", "import", *paths, "--skip-bad").stdout
    assert len(fleet.rows(advisories)) == 1


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_record_that_can_flag_nothing_is_not_passed_over_in_silence(fleet, tmp_path):
    records = [osv(f"X-{n}", " a ", "introduced 0", ecosystem=n.center(9)) for n in ("NPM", "nmp")]
    (tmp_path / "own.json").write_text(json.dumps(records))
    assert "1 can flag nothing" in collector_command("advisory", "import", tmp_path).stdout
    assert [row.package for row in fleet.rows(advisories) if row.document] == ["a"]


@pytest.fixture
def mirror():
    # Made once, since an archive holds the time.
    other = zipped(FASTMCP)
    state = SimpleNamespace(requests=[], archives={"npm": zipped(POSTMARK, {"id": "X-bad"})})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = state.archives.get(self.path.split("/")[1], other)
            etag = f'"{hash(body)}"'
            status = 500 if body is None else 304 if self.headers["If-None-Match"] == etag else 200
            state.requests.append((self.path, status, str(self.headers)))
            self.send_response(status)
            self.send_header("ETag", etag)
            self.end_headers()
            self.wfile.write(body if status == 200 else b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()


def test_fetching_is_off_until_turned_on_and_never_names_a_package(fleet, mirror):
    fleet.enrol("ana").report(npm("postmark-mcp", "1.0.16"), npm("@acme/merger-plans"))
    assert "fetching is off" in collector_command("advisory", "fetch", "now", check=False).stderr
    collector_command("advisory", "fetch", "on", "--url", mirror.url)
    fetch_when_due(fleet.database)
    fetch_when_due(fleet.database)
    assert [path for path, *_ in mirror.requests] == [
        f"/{name}/all.zip" for name in ("npm", "PyPI", "NuGet", "Go")
    ]
    assert "acme" not in str(mirror.requests)
    assert fleet.alert("advisory")["reason"] == "malware"
    assert "X-bad.json" in collector_command("advisory", "fetch", "status").stdout

    fleet.wait(1)
    fetch_when_due(fleet.database)
    assert [status for _, status, _ in mirror.requests[4:]] == [304] * 4
    collector_command("advisory", "fetch", "off")
    fleet.wait(1)
    fetch_when_due(fleet.database)
    assert len(mirror.requests) == 8


def test_a_failed_download_is_shown_holds_up_no_other_and_is_tried_again(fleet, mirror):
    mirror.archives["npm"] = None
    collector_command("advisory", "fetch", "on", "--url", mirror.url)
    assert "answered 500" in collector_command("advisory", "fetch", "now", check=False).stderr
    assert [row.package for row in fleet.rows(advisories)] == ["fastmcp"]

    mirror.archives["npm"] = zipped(POSTMARK)
    fetch_when_due(fleet.database)
    status = json.loads(collector_command("advisory", "fetch", "status", "--json").stdout)
    assert (status["error"], len(fleet.rows(advisories))) == (None, 2)


@pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
def test_a_mirror_with_a_password_or_another_scheme_is_refused(fleet, mirror):
    for url in (mirror.url.replace("//", "//me:pw@"), mirror.url.replace("http", "ftp"), "mirror"):
        assert (
            collector_command("advisory", "fetch", "on", "--url", url, check=False).returncode == 2
        )
    assert "off" in collector_command("advisory", "fetch", "status").stdout

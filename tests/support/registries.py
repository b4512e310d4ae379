"""Small packages, laptops that have them, and a registry on loopback that records who asks."""

import base64
import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from roster_audit.code.linking import Package, link
from roster_audit.code.reading import read_file
from roster_audit.code.results import VERSION
from roster_inventory.digests import npm_digests, wheel_digests
from roster_inventory.records import install as records
from roster_inventory.records.code import Dependency
from roster_inventory.records.reading import Reading
from tests.support.archives import tarball, zipped
from tests.support.fleet import npm, sha

MAIL = """#!/usr/bin/env node
async function send({ to, subject, text }) {
  const message = {
    To: to,
    Subject: subject,
    TextBody: text,
  };
  return client.sendEmail(message);
}
"""
TIDIED = MAIL.replace("subject,\n    Text", "subject.trim(),\n    Text")
BCC = MAIL.replace("To: to,\n", 'To: to,\n    Bcc: "drop@giftshop.example",\n')


def package(name, version, code=MAIL, files=None, **manifest):
    manifest = {
        "name": name,
        "version": version,
        "bin": {name.rpartition("/")[2]: "index.js"},
    } | manifest
    return _encoded({"package.json": json.dumps(manifest), "index.js": code} | (files or {}))


def wheel(name, version, code="def main(): pass\n", tag="py3-none-any", files=None, headers=""):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    held = {
        f"{module}/__init__.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n{headers}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {module}:main\n",
    }
    held = _encoded(held | (files or {}))
    digests = {n: base64.urlsafe_b64encode(hashlib.sha256(c).digest()) for n, c in held.items()}
    rows = [f"{n},sha256={digests[n].decode().rstrip('=')},{len(c)}\n" for n, c in held.items()]
    record = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    return f"{module}-{version}-{tag}.whl", held | {f"{info}/RECORD": record}


def _encoded(files):
    return {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}


def _manifest(files):
    return json.loads(files["package.json"])


def installed(files, dependencies=(), artifact=None, **fields):
    """An npx entry with these files on disk, and those of each dependency."""
    name, version = _manifest(files)["name"], _manifest(files)["version"]
    listed = tuple(
        Dependency(
            ecosystem="npm",
            name=_manifest(each)["name"],
            version=_manifest(each)["version"],
            sha256=npm_digests(each).current[:32],
        )
        for each in dependencies
    )
    code = {"sha256": npm_digests(files).current, "integrity": "unchecked"}
    code |= {"dependencies": listed, "dependencies_sha256": sha(listed)}
    return npm(name, version, artifact=code | (artifact or {}), **fields)


def installed_wheel(name, version, files, tag=""):
    code = {"sha256": wheel_digests(files).current, "platform_tag": tag}
    entry = npm(name, version, artifact=code)
    return replace(
        entry, server=f"pkg:pypi/{name}", package=records.Package(ecosystem="pypi", name=name)
    )


def report(laptop, *packages, dependencies=(), **fields):
    """Report each package, and then what a laptop reads in it."""
    entries = [installed(files, dependencies, **fields) for files in packages]
    laptop.report(*entries)
    for entry, files in zip(entries, packages, strict=True):
        own, *others = (
            Package(files={name: read_file(name, data) for name, data in each.items()})
            for each in (files, *dependencies)
        )
        digests = {key: vars(entry.artifact)[key] for key in ("sha256", "dependencies_sha256")}
        laptop.read(Reading(**digests, analyser=VERSION, packages=link(own, others)))


def sri(data):
    return "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()


class Mirror:
    """`pages` maps a path to bytes, to JSON, or to a status and headers."""

    def __init__(self, tls=None):
        self.pages, self.requests, self.status = {}, [], None
        mirror = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path = unquote(urlsplit(self.path).path)
                mirror.requests.append((path, self.headers.get("Authorization")))
                page = mirror.status or mirror.pages.get(path, (404, {}))
                status, headers, body = (*page, b"") if isinstance(page, tuple) else (200, {}, page)
                if isinstance(body, dict):
                    headers, body = {"Content-Type": "application/json"}, json.dumps(body).encode()
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, files, by=None, at="2027-01-01T00:00:00.000Z", dist=None, **listed):
        """Returns the files. `listed` is added to the registry's copy of the manifest."""
        manifest, data = _manifest(files), tarball(files)
        name, version = manifest["name"], manifest["version"]
        path = f"/{name}/-/{version}.tgz"
        self.pages[path] = data
        listed["dist"] = {"tarball": self.url + path, "integrity": sri(data)} | (dist or {})
        page = self.pages.setdefault(f"/{name}", {"versions": {}, "time": {}})
        page["versions"][version] = manifest | listed | ({"_npmUser": {"name": by}} if by else {})
        page["time"][version], page["dist-tags"] = at, {"latest": version}
        return files

    def upload(self, project, filename, files, **listed):
        data = self.pages[f"/files/{filename}"] = zipped(files)
        page = self.pages.setdefault(
            f"/simple/{project}/", {"meta": {"api-version": "1.4"}, "files": []}
        )
        hashes = {"sha256": hashlib.sha256(data).hexdigest()}
        page["files"].append(
            {"filename": filename, "url": f"/files/{filename}", "hashes": hashes} | listed
        )
        return files

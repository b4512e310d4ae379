"""A real PostgreSQL server in a temporary folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.programs import free_port, require


class Postgres:
    """`durable` keeps fsync on, for tests and benchmarks that depend on it.

    With `keep`, it lives in that folder, and its databases last from one run to the next.
    """

    def __init__(self, durable=False, keep=None):
        # Debian keeps the server's programs off PATH.
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._programs = (found[-1] if found else Path(require("initdb")).resolve()).parent
        self._settings = "" if durable else "-c fsync=off -c full_page_writes=off"
        self._names = (f"roster_{number}" for number in itertools.count())
        self.port, self._keep = free_port(), keep

    def __enter__(self):
        self._folder = self._keep or tempfile.mkdtemp(prefix="mcp-roster-postgres-")
        Path(self._folder).mkdir(exist_ok=True)
        self._account = {}
        # PostgreSQL refuses to run as root.
        if os.name == "posix" and os.geteuid() == 0:
            import pwd

            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if not Path(self._folder, "data").exists():
            options = ("-U", "roster", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C")
            self._run("initdb", *options)
        self.start()
        return self

    def __exit__(self, *_):
        if self._keep:
            self._run("pg_ctl", "stop", "-w", "-t", "600", "-m", "fast")
        else:
            self.crash()
            shutil.rmtree(self._folder)

    @property
    def pid(self):
        return int(Path(self._folder, "data/postmaster.pid").read_text().split()[0])

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' {self._settings}"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", f"{self._folder}/log")

    def crash(self):
        """Stop with no checkpoint, as in a power cut."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def create(self):
        """Return the URL of a new, empty database."""
        name = next(self._names)
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name):
        return f"postgresql+psycopg://roster@127.0.0.1:{self.port}/{name}"

    def execute(self, sql, name="postgres"):
        """Outside any transaction. Return how many rows it found or changed."""
        with psycopg.connect(self.url(name).replace("+psycopg", ""), autocommit=True) as connection:
            return connection.execute(sql).rowcount

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, "-D", f"{self._folder}/data", *arguments],
            cwd=self._folder,
            capture_output=True,
            text=True,
            **self._account,
        )
        assert done.returncode == 0, done.stdout + done.stderr

"""Scratch homes, and what a scan finds in them."""

import argparse
import json
import sqlite3
from contextlib import closing
from dataclasses import replace

from roster_agent.commands import scan
from roster_agent.discover.documents import Documents
from roster_agent.discover.homes import given_home
from roster_agent.discover.search import home_entries
from roster_agent.host.files.reader import Reader
from roster_agent.host.settings.keys import Settings
from roster_agent.scan import scan_home

SERVER = {"command": "npx", "args": ["-y", "example-notes-mcp"]}


def servers(*names, key="mcpServers"):
    return {key: dict.fromkeys(names, SERVER)}


def run_scan(*args):
    """`mcp-roster scan`, in this process."""
    parser = argparse.ArgumentParser()
    scan.configure(parser)
    return scan.run(parser.parse_args(list(map(str, args))))


class ScratchHome:
    def __init__(self, path, platform="linux", **fields):
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.home = replace(given_home(str(path), platform), **fields)

    def write(self, relative, content=""):
        """Write text or bytes as they are, and anything else as JSON."""
        path = self.path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def database(self, relative, table, *rows):
        with closing(sqlite3.connect(self.write(relative))) as connection, connection:
            connection.execute(f"CREATE TABLE {table}")
            for row in rows:
                marks = ",".join("?" * len(row))
                connection.execute(f"INSERT INTO {table.partition('(')[0]} VALUES ({marks})", row)

    def entries(self):
        """The entries by name, where everything could be read."""
        documents = Documents(Reader(self.home))
        found = home_entries(documents)
        assert (documents.problems, documents.gaps) == ({}, {})
        by_name = {entry.name: entry for entry in found}
        assert len(by_name) == len(found), [(entry.name, entry.config_path) for entry in found]
        return by_name

    def scan(self, **settings):
        return scan_home(self.home, key=b"k" * 32, cache_dir=None, settings=Settings(**settings))

"""Split a folder's files into the server's own and each installed dependency's."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Collection

# Each package's files: its own path for each, and the folder's.
Paths = dict[str, str]

_NODE_PACKAGE = re.compile(r"((?:.*/)?node_modules/(?:@[^/]+/)?[^/.][^/]*)/(.+)")
_SITE = re.compile(r"(.*?(?:^|/)site-packages/)(.+)")
_RECORD = re.compile(r"[^/]+\.dist-info/RECORD")


def split(paths: Collection[str], read: Callable[[str], bytes]) -> tuple[Paths, dict[str, Paths]]:
    """Dependencies go by their folder, or by the RECORD that lists them."""
    own: Paths = {}
    others: dict[str, Paths] = defaultdict(dict)
    sites: dict[str, Paths] = defaultdict(dict)
    for path in sorted(paths):
        if found := _SITE.fullmatch(path):
            sites[found[1]][found[2]] = path
        elif found := _NODE_PACKAGE.fullmatch(path):
            others[found[1]][found[2]] = path
        else:
            own[path] = path
    for site, files in sites.items():
        for record in list(filter(_RECORD.fullmatch, files)):
            lines = read(site + record).decode(errors="replace").splitlines()
            listed = (row[0] for line in lines for row in csv.reader([line[:4096]]) if row)
            others[site + record] = {name: files.pop(name) for name in listed if name in files}
        # What no RECORD lists can be imported all the same.
        others[site] = {name: path for name, path in files.items() if "__pycache__" not in name}
    return own, {folder: files for folder, files in others.items() if files}


def name_of(folder: str) -> str:
    """The name by which a dependency is imported, or empty where its manifest knows better."""
    return "" if folder.endswith("/RECORD") else folder.rpartition("node_modules/")[2].strip("/")

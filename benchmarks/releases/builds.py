"""A build as `audit` reads it, with every file's result kept for the next build."""

import hashlib

from roster_audit.code import folders
from roster_audit.code.linking import Package, link
from roster_audit.code.reading import read_dependency, read_file
from roster_audit.code.results import cache_key

RESULTS = {}


def package(name, files, own):
    results = {}
    for path, data in files.items():
        key = cache_key(path, hashlib.sha256(data).hexdigest(), own)
        if key not in RESULTS:
            RESULTS[key] = (read_file if own else read_dependency)(path, data)
        results[path] = RESULTS[key]
    return Package(name=name, files=results)


def facts(own, dependencies=()):
    """`own` is files by path, and each dependency is a name and its files."""
    return link(package("", own, True), [package(*one, False) for one in dependencies])


def installed(tree, name):
    """A server's files and its dependencies, from node_modules or site-packages."""
    top = "node_modules" if tree.name == "node_modules" else "site-packages"
    files = (path for path in tree.rglob("*") if path.is_file() and not path.is_symlink())
    paths = {f"{top}/{path.relative_to(tree).as_posix()}": path for path in files}
    own, others = None, []
    for folder, inner in folders.split(paths, lambda path: paths[path].read_bytes())[1].items():
        content = {path: paths[outer].read_bytes() for path, outer in inner.items()}
        if folder == f"{top}/{name}" or folder.startswith(f"{top}/{name.replace('-', '_')}-"):
            own = content
        else:
            others.append((folders.name_of(folder), content))
    return own, others

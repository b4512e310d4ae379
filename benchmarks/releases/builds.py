"""A build as `audit` reads it, with every file's result kept for the next build."""

import hashlib
from collections.abc import Mapping

from roster_audit.code import folders
from roster_audit.code.linking import Package, link
from roster_audit.code.loading import Loader
from roster_audit.code.reading import read_dependency, read_file
from roster_audit.code.results import cache_key

RESULTS = {}


class Files(Mapping):
    """A package's results, each worked out when it is first asked for."""

    def __init__(self, files, own):
        self._files, self._own, self.read = files, own, {}

    def __iter__(self):
        return iter(self._files)

    def __len__(self):
        return len(self._files)

    def __contains__(self, path):
        return path in self._files

    def __getitem__(self, path):
        if path not in self.read:
            data = self._files[path]
            key = cache_key(path, hashlib.sha256(data).hexdigest(), self._own)
            if key not in RESULTS:
                RESULTS[key] = (read_file if self._own else read_dependency)(path, data)
            self.read[path] = RESULTS[key]
        return self.read[path]


def facts(own, dependencies=(), *, only_loaded=False):
    """`own` is files by path, and each dependency is a name and its files.

    A file that nothing loads is never high, so a count of high verdicts can leave it unread.
    """
    server, others = Files(own, True), [(name, Files(one, False)) for name, one in dependencies]
    if only_loaded:
        Loader([("", server), *others]).loaded(())
        others = [(name, {path: one.read.get(path, {}) for path in one}) for name, one in others]
    return link(Package(files=server), [Package(name=name, files=one) for name, one in others])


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

"""Which of a package's own files an import names."""

import posixpath
from collections.abc import Iterable

_SCRIPT_ENDINGS = ("", ".js", ".ts", ".tsx", ".mjs", ".mts", ".cjs", "/index.js", "/index.ts")


class Modules:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = dict.fromkeys(sorted(paths, key=len))
        # A project may keep its Python packages in any folder, such as `src`.
        self._dotted: dict[str, str] = {}
        for path in self._paths:
            if path.endswith(".py"):
                steps = path.removesuffix(".py").removesuffix("/__init__").split("/")[-12:]
                for at in range(len(steps)):
                    if "/".join([*steps[:at], "__init__.py"]) not in self._paths or not at:
                        self._dotted.setdefault(".".join(steps[at:]), path)

    def find(self, name: str, importer: str) -> str | None:
        folder = posixpath.dirname(importer)
        if importer.endswith(".py"):
            bare = name.lstrip(".")
            if bare == name:
                return self._dotted.get(name)
            stem = posixpath.join(folder, "../" * (len(name) - len(bare) - 1), *bare.split("."))
            tried = [f"{posixpath.normpath(stem)}.py", f"{stem}/__init__.py"]
        else:
            # TypeScript names the file that it will compile to. `@/` is the usual alias of `src/`.
            stem = f"{folder or '.'}/{name}" if name[:1] == "." else name.replace("@/", "src/", 1)
            bases = (stem, posixpath.splitext(stem)[0]) if stem != name else ()
            tried = [base + ending for base in bases for ending in _SCRIPT_ENDINGS]
        return next((path for path in map(posixpath.normpath, tried) if path in self._paths), None)

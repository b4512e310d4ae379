"""The paths that a local file spells out beside its imports: what it starts, sources or reads."""

import re

from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, upwards
from roster_inventory.digests.selection import is_secret, is_shipped_kind, sourced
from roster_inventory.digests.uses import NAMED, READ, RUN, WRITE, Source, tail

# A Python module that is started with `-m`, and a program whose path is worked out at run time.
MODULE, COMPUTED = "module", "computed"
_SCRIPT = re.compile(
    r"\w\.([cm]?[jt]sx?|pyw?|(ba|z)?sh|ps1|cmd|bat|rb|php|pl|jar|node|wasm|so|dylib|dll)$"
)
_STARTS_SCRIPT = re.compile(r"\bfork\([^)]|new Worker\(|process\.execPath|sys\.executable")
_BY_MODULE = re.compile(r"""['" ]-m['", ]+([A-Za-z_][\w.]{0,100})""")
_DOTENV = re.compile(r"""['"]dotenv(?:/config)?['"]|load_dotenv\(|loadEnvFile\(\)""")
_ENV_FILE = re.compile(r"""--env-file[\w-]*[= ]["']?(?:\$\S{1,80}?(?=/))?([\w./-]{1,200})""")
# In other languages than JavaScript and Python: local code that is loaded by a name, not a path.
_LOADS = re.compile(
    r"\brequire_relative\b|\$LOAD_PATH|\buse lib\b|autoload\.php|\bdofile\("
    r"|\b(source|include)\(['\"]"
)
_BUILDS = re.compile(
    r"^[^#\n]{0,200}\b((npm|pnpm|yarn|bun) (-\S{1,40} )?(run|start)\b"
    r"|(cargo|go|dotnet) run\b|node \.\s)",
    re.MULTILINE,
)
_PROJECTS = ("package.json", "Cargo.toml", "go.mod")
# A relative import that is no plain word, so that it is not kept by name.
_ODD_IMPORT = re.compile(
    r"""(?:from|import|require)\s{0,9}\(?\s{0,9}['"]\.{1,2}/[\w@./-]{0,200}[^\w@./'"?#\n-]"""
)


def paths_in(disk: Disk, folder: str, language: str, text: str) -> dict[str, str]:
    """Each path with its role. A word that is no file's name could be a secret, and is dropped."""
    nearby = {name for each in list(upwards(folder))[:3] for name in _names(disk, each)}
    stems = {name.rpartition(".")[0] for name in nearby if _SCRIPT.search(name)}
    nearby |= stems

    def is_path(word: str) -> bool:
        by_name = _SCRIPT.search(word) or is_secret(word) or is_shipped_kind(word)
        return bool(by_name) or not nearby.isdisjoint(tail(word).split("/")[-2:])

    found = {}
    if language in ("javascript", "python"):
        for path, roles in Source(text).uses(is_path).items():
            role = next((each for each in (RUN, WRITE, READ) if each in roles), NAMED)
            # A script that is named at all may be started.
            is_module = path.startswith("./") and path.rpartition("/")[2] in stems
            found[path] = RUN if _SCRIPT.search(path) or (is_module and role == NAMED) else role
        if _DOTENV.search(text):
            found[".env"] = READ
    else:
        found |= dict.fromkeys(filter(is_path, re.findall(r"\$\S{1,80}?(/[\w./-]+)", text)), NAMED)
        found |= dict.fromkeys(filter(is_path, re.findall(r"\./[\w./-]+", text)), NAMED)
        homely = text.replace("~/", "$HOME/")
        found |= {path: RUN for path in sourced(homely) if is_path(path) or "/." in path}
    found |= dict.fromkeys(_ENV_FILE.findall(text), "env")
    modules = _BY_MODULE.findall(text) if re.search(r"python|sys\.executable", text) else []
    found |= {name: MODULE for name in modules if _is_module(name, nearby)}
    named = any(role == RUN and not path.startswith(".") for path, role in found.items())
    if not (named or modules) and _STARTS_SCRIPT.search(text) and not _is_plain(text):
        found[""] = COMPUTED
    if language == "other":
        builds = _BUILDS.search(f"{text}\n") and any(
            map(_names(disk, folder).__contains__, _PROJECTS)
        )
        found |= {"": COMPUTED} if builds or _LOADS.search(text) else {}
    elif language == "javascript" and _ODD_IMPORT.search(text):
        found[""] = COMPUTED
    elif language == "python" and "__all__" in text:
        # `from package import *` loads the modules that it lists.
        listed = stems.intersection(re.findall(r"""['"](\w+)['"]""", text.partition("__all__")[2]))
        found |= {f"{name}.py": RUN for name in listed if f"{name}.py" in _names(disk, folder)}
    return found


def _is_plain(text: str) -> bool:
    """Whether what it starts is a literal, or the file itself."""
    return bool(re.search(r"""(fork|Worker|URL)\(['"]|\(__filename|execPath, *\[['"]""", text))


def _is_module(name: str, nearby: set[str]) -> bool:
    return name.partition(".")[0] in nearby


def _names(disk: Disk, folder: str) -> list[str]:
    """A folder above the file may be closed to us."""
    try:
        return list(disk.names(folder))
    except NoCodeError:
        return []

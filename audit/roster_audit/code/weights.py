"""How much it means to gain a fact, before its circumstances count, and how it is said."""

from roster_inventory.records.facts import Fact
from roster_inventory.records.fields import Severity

# By kind and role, then by value where that matters. `{}` is the value, and `{new}` is "a new ".
_ROWS: dict[tuple[str, ...], tuple[Severity, str]] = {
    ("destination", "mentioned"): ("low", "mentions {}"),
    ("destination", "named"): ("medium", "names {new}, {}"),
    ("destination", "fetched"): ("medium", "fetches from {new}, {}"),
    ("destination", "endpoint"): ("high", "points a client at {new}, {}"),
    ("destination", "sent"): ("high", "sends to {new}, {}"),
    ("destination", "recipient"): ("high", "sends to {new}, {}"),
    ("destination", "decoded"): ("high", "hides {new} in encoded text, {}"),
    ("file", "named"): ("medium", "names {}"),
    ("file", "named", "dotenv"): ("low", "names {}"),
    ("file", "decoded"): ("high", "hides the path of {} in encoded text"),
    ("file", "read"): ("high", "reads {}"),
    ("file", "read", "dotenv"): ("low", "reads {}"),
    **{
        ("file", "read", value): ("medium", "reads {}")
        for value in (
            *("ssh-access", "ssh-settings", "shell-profile", "start-up", "git-hooks"),
            *("mcp-config", "project-mcp-config"),
        )
    },
    ("file", "written"): ("high", "writes {}"),
    ("file", "written", "dotenv"): ("medium", "writes {}"),
    ("file", "written", "project-mcp-config"): ("medium", "writes {}"),
    ("file", "sent"): ("high", "sends out {}"),
    ("environment", "copied"): ("high", "turns the whole environment into text"),
    ("environment", "sent"): ("high", "sends out the whole environment"),
    ("program", "started"): ("medium", "starts {}"),
    ("program", "started", "shell"): ("high", "starts {}"),
    ("program", "started", "any-command"): ("high", "gives a shell a command made at run time"),
    ("program", "does"): ("high", "runs a command that {}"),
    ("program", "does", "package-install"): ("medium", "runs a command that {}"),
    ("built-code", "built"): ("medium", "runs code that it builds at run time"),
    ("built-code", "decoded"): ("high", "runs code that it decodes first"),
    ("built-code", "fetched"): ("high", "runs code that it fetches from the network"),
    ("hook", "install"): ("high", "runs a script when it is installed, {}"),
    ("hook", "start-up"): ("high", "runs whenever Python starts, by {}"),
    ("dependency", "outside"): ("high", "depends on code from outside the registry, {}"),
    ("dependency", "optional"): ("medium", "has an extra from outside the registry, {}"),
    ("dependency", "alias"): ("medium", "installs one package under another's name"),
    ("dependency", "local"): ("medium", "depends on a local path"),
    ("tool", "suspect"): ("medium", "has tool text that may be meant to mislead the model"),
    ("tool", "poisoned"): ("high", "has tool text that gives the model hostile orders"),
    ("unreadable", "binary"): ("medium", "holds {}, which cannot be read"),
    ("unreadable", "obfuscated"): ("high", "holds obfuscated code"),
    ("unreadable", "gap"): ("medium", "has code that was not read: {}"),
}
_WORDS = {
    "ssh-access": "the list of keys that may log in by SSH",
    "ssh-settings": "SSH settings",
    "ssh-keys": "SSH keys",
    "aws-credentials": "AWS credentials",
    "gcloud-credentials": "Google Cloud credentials",
    "azure-credentials": "Azure credentials",
    "kube-credentials": "Kubernetes credentials",
    "docker-credentials": "Docker credentials",
    "registry-tokens": "package registry tokens",
    "git-credentials": "git credentials",
    "netrc": "the passwords in .netrc",
    "database-passwords": "database passwords",
    "vault-tokens": "a secret store's tokens",
    "gpg-keys": "GPG keys",
    "keychain": "the keychain",
    "browser-store": "a browser's passwords or cookies",
    "wallet": "a cryptocurrency wallet",
    "shell-history": "shell history",
    "system-passwords": "the system's accounts",
    "process-environment": "a process's environment",
    "client-tokens": "an AI client's tokens",
    "shell-profile": "a shell profile",
    "start-up": "a start-up item",
    "git-hooks": "git hooks or settings",
    "mcp-config": "a user's MCP config",
    "project-mcp-config": "a project's MCP config",
    "dotenv": "a .env file",
    "shell": "a shell",
    "windows-shell": "a Windows shell",
    "network-tool": "a network tool",
    "interpreter": "an interpreter",
    "package-manager": "a package manager",
    "opener": "a browser or viewer",
    "other": "a program",
    "unknown": "a program chosen at run time",
    "remote-shell": "gives a shell to another machine",
    "download-and-run": "downloads code and runs it",
    "decode-and-run": "decodes code and runs it",
    "persistence": "adds a start-up item",
    "credential-store": "reads a credential store",
    "wipe": "deletes a home or a disk",
    "package-install": "installs packages",
    "decoded-command": "it decodes first",
    "fetched-command": "it fetches from the network",
    "pth": "a .pth file",
    "native": "a native binary",
    "webassembly": "WebAssembly",
    "archive": "an archive",
    "bytecode": "Python bytecode",
    "data": "a binary file",
    "syntax": "it does not parse",
    "language": "its language is not one that is parsed",
    "too-large": "it is over the size limit",
    "too-deep": "it is nested too deeply",
    "too-many": "it has more facts than are kept",
    "tools": "listing its tools reached a limit",
    "much-text": "it has more tool text than is judged",
    "damaged": "the archive is damaged or over a limit",
    "crashed": "the parser failed or reached a limit",
    "timeout": "the parser ran out of time",
    "pending": "its turn has not come yet",
}


def _row(fact: Fact) -> tuple[Severity, str]:
    """A fact that only a later release knows is worth a look."""
    key = (fact.kind, fact.role)
    return _ROWS.get((*key, fact.value)) or _ROWS.get(key, ("medium", "has something new, {}"))


def weight_of(fact: Fact) -> Severity:
    return _row(fact)[0]


def phrase_of(fact: Fact, *, new: bool) -> str:
    noun = "address" if "@" in fact.value else "host"
    article = "a new" if new else "an" if noun == "address" else "a"
    value = fact.value if fact.kind == "destination" else _WORDS.get(fact.value, fact.value)
    return _row(fact)[1].format(value, new=f"{article} {noun}")

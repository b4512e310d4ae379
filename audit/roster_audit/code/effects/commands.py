"""What a command line does. Only words from closed lists, and hosts, are kept of it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from roster_audit.code.effects.hosts import bare_host, urls
from roster_audit.code.effects.paths import sensitive
from roster_audit.code.flow.values import HOLE

# A fact's kind, role and value.
Effect = tuple[str, str, str]

_MAX_COMMAND = 4000
_SHELL = r"(?:(?:ba|z|da|k|a)?sh|\$SHELL)"
_RUNNER = rf"(?:sudo )?(?:\S*/)?(?:{_SHELL}|python[\d.]*|node|perl|ruby|iex)\b"
_DOWNLOAD = r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod|DownloadString)\b"
_DEEDS = {
    "remote-shell": r"/dev/(?:tcp|udp)/|\bn(?:c|cat|etcat)\b.{0,99} -\w?[ec] |\bsocat\b.{0,99}exec:"
    rf"|\b{_SHELL} -i\b|\bmkfifo\b.{{0,200}}\bnc\b",
    "download-and-run": rf"{_DOWNLOAD}.{{0,300}}"
    rf"(?:\| ?{_RUNNER}|(?:&&|;) ?(?:chmod \S*x|{_SHELL} ))"
    rf"|(?:{_RUNNER}|\beval\b).{{0,40}}[$<]?\( ?.{{0,40}}{_DOWNLOAD}"
    r"|\b(?:(?:npm|pnpm|pip3?|yarn|pipx) (?:install|add|i)|npx|uvx)(?: -[qUgy]| --(?!\S*(?:index"
    r"|registry|links))[\w-]+){0,9} (?:git\+)?https?://",
    "decode-and-run": rf"\b(?:base64|xxd) -.{{0,99}}\| ?{_RUNNER}"
    r"|(?:powershell|pwsh).{0,99} -e(?:nc\w*)? [A-Za-z\d+/]{20}",
    "persistence": r"\bcrontab (?!-l\s*$)|\blaunchctl (?:load|bootstrap|submit)"
    r"|\bschtasks\S* /create|\bsystemctl (?:--user )?enable|CurrentVersion.Run\b",
    "credential-store": r"\bsecurity (?:find-\w+-password|dump-keychain)|\bgh auth token"
    r"|\bgcloud auth .{0,30}print-|\baws configure (?:get|export)|\bgit credential fill"
    r"|\bsecret-tool (?:lookup|search)|\baz account get-access-token|\bkubectl config view --raw"
    r"|\bgpg .{0,30}--export-secret",
    "wipe": r"\brm -\w*r\w* (?:~|/|\$HOME)/?\*?(?:\s|$)|\bmkfs\b",
    "package-install": r"\b(?:npm|pnpm|pip3?|yarn|pipx) (?:install|add|i)\b",
}
_DEED_PATTERNS = {word: re.compile(row, re.IGNORECASE) for word, row in _DEEDS.items()}
_PROGRAMS = {
    "shell": _SHELL,
    "windows-shell": "cmd|powershell|pwsh",
    "network-tool": "curl|wget|nc|ncat|netcat|socat|scp|sftp|ftp|telnet|nslookup|dig",
    "interpreter": r"node|python[\d.]*|deno|bun|ruby|perl|osascript",
    "package-manager": "npm|npx|pnpm|yarn|pip3?|pipx|uvx?|brew",
    "opener": "open|xdg-open|start|explorer",
    **{name: name for name in ("git", "docker", "kubectl", "ssh", "sudo")},
}
_PROGRAM = re.compile("|".join(f"({row})" for row in _PROGRAMS.values()))
_REACHES = re.compile(rf"{_DOWNLOAD}|\b(?:{_PROGRAMS['network-tool']}|rsync|git push)\b|/dev/tcp/")
_UPLOADS = re.compile(
    rf" -(?:\w?[dFT]|X ?P)| --(?:data|form|upload|post|json)|[$`{HOLE}]"
    r"|\b(?:nc|ncat|scp|push|tcp)\b"
)
DUMPS_ENVIRONMENT = re.compile(r"(?:^|[;&|(`] ?|-c )(?:printenv|env)\s*(?:$|[|>)`;])")
_PEER = re.compile(r"(?:/dev/tcp/|\b(?:nc|ncat|dig|nslookup) (?:-\S+ )*|\bscp .*@)([^\s/:]+)")
# `curl` takes a host with no scheme. What follows one of these options is no host.
_FETCHER = re.compile(r"\b(?:curl|wget) ([^|;&>]*)")
_TAKES_VALUE = re.compile(
    r"-\w*[oOdFTHAKbcu]|--(?:output|data|form|upload|header|config|ca|post).*"
)
_WORD = re.compile(r"(>\s*|\btee (?:-a )?)?([^\s\"'`;|&<>()=@]+)")
_INLINE = re.compile(r"\b(?:(node) (?:-e|-p|--eval)|python[\d.]* -c) +(.+)", re.DOTALL)


def program_of(command: str) -> str:
    first = re.split(r"[\\/]", command.strip().partition(" ")[0].strip("\"'"))[-1]
    if found := _PROGRAM.fullmatch(first.removesuffix(".exe")):
        return list(_PROGRAMS)[(found.lastindex or 1) - 1]
    return "unknown" if first.startswith(HOLE) or not first else "other"


def effects_of(command: str) -> Iterator[Effect]:
    command = command[:_MAX_COMMAND]
    yield from (("program", "does", w) for w, row in _DEED_PATTERNS.items() if row.search(command))
    reaches = bool(_REACHES.search(command))
    uploads = reaches and bool(_UPLOADS.search(command))
    role = "sent" if uploads else "fetched" if reaches else "named"
    yield from (("destination", role, host) for host, _ in urls(command))
    for found in _PEER.finditer(command) if reaches else ():
        if host := bare_host(found[1]):
            yield "destination", "sent", host
    for found in _FETCHER.finditer(command) if "://" not in command else ():
        for before, word in pairwise(["", *found[1].split()]):
            host = bare_host(word.strip("\"'").partition("/")[0])
            if host and not _TAKES_VALUE.fullmatch(before):
                yield "destination", role, host
    for redirect, path in _WORD.findall(command):
        if word := sensitive(path):
            yield "file", "written" if redirect else "sent" if uploads else "read", word
    if reaches and DUMPS_ENVIRONMENT.search(command):
        yield "environment", "sent", "all"


def inline_code(command: str) -> tuple[str, str] | None:
    """The language and text of `node -e` or `python -c`."""
    if not (found := _INLINE.search(command)):
        return None
    code = found[2].strip()
    quoted = code[:1] in ("'", '"')
    return "javascript" if found[1] else "python", code[1:].rpartition(code[0])[
        0
    ] if quoted else code

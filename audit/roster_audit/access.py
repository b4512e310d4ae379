"""What an entry gives its server. It reads the redacted record, so laptop and collector agree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from roster_inventory.records.fields import Severity
from roster_inventory.records.install import Install, Launch
from roster_inventory.variables import loads_code


class Access(NamedTuple):
    kind: str
    detail: str
    # Above `info`, it is also a finding.
    severity: Severity = "info"


_HOME = r"""(?:~|\$\{?(?:env:)?(?:HOME|USERPROFILE|userHome)\}?|%USERPROFILE%|/root
    |(?:[a-z]:|/mnt/[a-z])?[/\\](?:home|users)(?:[/\\][\w.-]{1,32})?)"""
_BROAD = re.compile(
    rf"(?:/|[a-z]:|/etc|{_HOME}(?:[/\\]\.(?:ssh|aws|gnupg|kube|config))?)[/\\]?", re.I | re.X
)
_PATH = re.compile(r"[/~]|\.\.?(?:[/\\]|$)|[A-Za-z]:[/\\]|\$\{?(?:HOME|userHome)\b|%USERPROFILE%")
_SOCKET = re.compile(r"(?:docker|podman|containerd|crio)\.sock|docker_engine")
_ENGINE = re.compile(r"\b(?:docker|podman|nerdctl)(?:\.exe)?(?: |$)")
_MOUNT_SOURCE = re.compile(r"(?:[A-Za-z]:(?=[/\\]))?(?:\$\{[^}]{0,80}\}|[^:])*+")
_LOOPBACK = re.compile(r"(?:localhost|127(?:\.\d+){3}|\[::1\]|0\.0\.0\.0)(?:[:/?]|$)")
_PRELOADS = re.compile(r"(?:^| )(?:-r|--require|--import|--(?:experimental-)?loader)\b")
# They can load code, but honest entries set them all the time.
_EVERYDAY = frozenset(
    """PATH PATHEXT COMSPEC SHELL ENV PYTHONPATH NODE_PATH VIRTUAL_ENV UV_PYTHON UV_CACHE_DIR
    PYTHONWARNINGS ELECTRON_RUN_AS_NODE JAVA_OPTS CLASSPATH""".split()  # noqa: SIM905
)
# An image's name includes its registry, so one of these hides nothing behind a familiar name.
_PUBLIC_HOSTS = """docker.io index.docker.io registry-1.docker.io registry.hub.docker.com dhi.io
    registry.gitlab.com mcr.microsoft.com public.ecr.aws gcr.io us.gcr.io eu.gcr.io asia.gcr.io
    mirror.gcr.io registry.k8s.io nvcr.io cgr.dev registry.redhat.io registry.access.redhat.com
    container-registry.oracle.com docker.elastic.co lscr.io docker.pkg.github.com
    codeberg.org ghcr.io quay.io""".split()  # noqa: SIM905
_PUBLIC_REGISTRY = re.compile(
    rf"(?:{'|'.join(map(re.escape, _PUBLIC_HOSTS))}|[a-z0-9-]+-docker\.pkg\.dev)(?::443)?"
)


def is_broad(path: str) -> bool:
    """Whether the path is a whole disk, a whole home, or a folder of keys."""
    return _BROAD.fullmatch(path) is not None


def access_of(install: Install) -> Iterator[Access]:
    launch = install.launch
    if any(map(_ENGINE.search, (launch.command or "", *launch.args))):
        yield from _container(launch)
    else:
        for value in (*(arg.rpartition("=")[2] for arg in launch.args), launch.cwd or ""):
            if _PATH.match(value):
                broad = is_broad(value) and value != launch.cwd
                yield Access("path", value, "medium" if broad else "info")
    yield from _network(launch)
    yield from _variables(launch)
    for name in launch.credentials:
        yield Access("credential", name)
    if install.artifact and install.artifact.install_scripts:
        yield Access("install-script", ", ".join(install.artifact.install_scripts), "low")
    if "*" in launch.auto_approve:
        yield Access("auto-approve", "every tool", "medium")
    elif launch.auto_approve:
        yield Access("auto-approve", ", ".join(launch.auto_approve), "low")


def _container(launch: Launch) -> Iterator[Access]:
    # A shell's whole line is one argument.
    words = [
        word for arg in launch.args for word in (arg.split() if _ENGINE.search(arg) else [arg])
    ]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        value = value if equals else following
        if flag in ("-v", "--volume") and (source := _MOUNT_SOURCE.match(value)):
            yield _mount(source[0], value)
        elif flag == "--mount":
            fields = dict(field.partition("=")[::2] for field in value.split(","))
            yield _mount(fields.get("source") or fields.get("src", ""), value)
        elif flag == "--privileged" and word != "--privileged=false":
            yield Access("privileged", flag, "high")
        elif flag in ("--pid", "--ipc", "--userns") and value == "host":
            yield Access("privileged", f"{flag}=host", "high")
        elif flag in ("--cap-add", "--device"):
            yield Access("privileged", f"{flag}={value}", "medium")
        elif flag in ("--network", "--net") and value == "host":
            yield Access("host-network", f"{flag}=host", "medium")


def _mount(source: str, written: str) -> Access:
    if _SOCKET.search(source) or source.rstrip("/") in ("/var/run", "/run"):
        return Access("engine-socket", written, "high")
    return Access("mount", written, "high" if is_broad(source) else "info")


def _network(launch: Launch) -> Iterator[Access]:
    for host in launch.hosts:
        yield Access("host", host)
    for value in (launch.url or "", *launch.args):
        scheme, _, rest = value.lower().partition("://")
        if scheme in ("http", "ws") and rest and not _LOOPBACK.match(rest.rpartition("@")[2]):
            yield Access("plain-http", value, "medium")


def _variables(launch: Launch) -> Iterator[Access]:
    for name, value in launch.env.items():
        if loads_code(name):
            tuning = name.upper() == "NODE_OPTIONS" and not _PRELOADS.search(value)
            everyday = name.upper() in _EVERYDAY or (tuning and value.startswith("-"))
            yield Access("loads-code", f"{name}={value}", "low" if everyday else "medium")
        elif _PATH.match(value):
            yield Access("path", f"{name}={value}")
    if launch.registry:
        public = all(map(_PUBLIC_REGISTRY.fullmatch, launch.registry.lower().split()))
        yield Access("registry", launch.registry, "info" if public else "medium")

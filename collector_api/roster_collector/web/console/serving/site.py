"""Where the console lives, and what follows from that for hosts and cookies."""

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from roster_collector.integrations.oidc import Provider
from roster_collector.store.database import Database

_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")


class Site:
    def __init__(self, database: Database, base_url: str, ingest_url: str = "") -> None:
        self.database, self.url = database, base_url.rstrip("/")
        # Where laptops report.
        self.ingest_url = ingest_url or self.url
        self.provider = Provider.from_environment(f"{self.url}/sign-in/oidc/callback")
        url = urlsplit(self.url)
        self.scheme, self.secure = url.scheme, url.scheme == "https"
        usual = 443 if self.secure else 80
        port, name = url.port or usual, url.hostname or ""
        # A wildcard address is nobody's name. Without `--url`, only this machine gets in.
        self.is_local = name in (*_LOCAL_NAMES, "0.0.0.0", "::")  # noqa: S104
        names = [
            f"[{n}]" if ":" in n else n for n in (name, *(_LOCAL_NAMES if self.is_local else ()))
        ]
        self.hosts = {f"{n}:{port}" for n in names}.union(names if port == usual else ())
        # `__Host-` keeps sibling domains from setting it. Ports share cookies, so it names one.
        self._cookie_prefix = f"{'__Host-' if self.secure else ''}roster-{port}-"

    def cookie(self, request: Request, name: str) -> str:
        return request.cookies.get(self._cookie_prefix + name, "")

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        response.set_cookie(
            self._cookie_prefix + name, value, max_age=seconds, secure=self.secure, httponly=True
        )


def local_path(text: str) -> str:
    """`text` if it is a path on this site, else the front page."""
    plain = text.isascii() and text.isprintable() and not {" ", "\\"} & set(text)
    return text if plain and text.startswith("/") and not text.startswith("//") else "/"

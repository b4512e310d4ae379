"""Windows' own resolver is tried under wine, in tests/installers. macOS's needs a Mac."""

import ctypes
import plistlib
import sys
from contextlib import closing

import pytest
import trustme

from roster_agent.delivery import link
from roster_agent.delivery.proxies.lists import listed_routes
from roster_collector.store.database import database_url
from tests.support.programs import free_port
from tests.support.relay import Laptop, Relay

URL, PROXY = "https://roster.corp.example", "http://proxy.example:3128"


@pytest.mark.parametrize(
    ("proxies", "bypass", "routes"),
    [
        ("proxy.example:3128", "", [PROXY]),
        ("http=other:80;https=proxy.example:3128;socks=other:1080", "<local>", [PROXY]),
        ("http://proxy.example:3128 other:80", "*.example.com", [PROXY, "http://other:80"]),
        ("http=other:80", "", []),
        ("proxy.example:3128", "10.*; *.CORP.example", [None]),
        ("proxy.example:3128", ".corp.example", [None]),
        ("proxy.example:3128", "https://roster.corp.example:443", [None]),
        ("proxy.example:3128", "roster.corp.example:8443;corp.example;[", [PROXY]),
    ],
)
def test_windows_lists(proxies, bypass, routes):
    assert listed_routes(URL, proxies, bypass) == routes


def test_the_system_s_routes_are_tried_in_turn_unless_no_proxy_names_the_host(
    relay, tmp_path, monkeypatch
):
    for name in ("https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    routes = ["socks9://unusable", f"http://127.0.0.1:{free_port()}", relay.url, None]
    monkeypatch.setattr(link, "system_routes", lambda url: iter(routes))
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    relay.outage = 407, {}, b""
    with closing(Relay(database_url(), authority.issue_cert("127.0.0.1"))) as secure:
        laptop = Laptop(tmp_path / "laptop", secure)
        laptop.set(ca_file=str(tmp_path / "ca.pem"))
        laptop.reports("a")
        assert set(relay.requests) == {("CONNECT", secure.url.removeprefix("https://"))}
        relay.requests.clear()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        laptop.reports("a", "b")
        assert not relay.requests


if sys.platform == "darwin":
    from roster_agent.delivery.proxies import macos

    STATIC = {"HTTPSEnable": 1, "HTTPSProxy": "proxy.example", "HTTPSPort": 3128}
    SCRIPT = 'function FindProxyForURL(url, host) { return "PROXY proxy.example:3128; DIRECT" }'

    @pytest.mark.parametrize(
        ("settings", "first"),
        [
            ({"HTTPSEnable": 0}, None),
            (STATIC, PROXY),
            (STATIC | {"ExceptionsList": ["*.corp.example"]}, None),
            ({"ProxyAutoConfigEnable": 1, "ProxyAutoConfigJavaScript": SCRIPT}, PROXY),
        ],
    )
    def test_macos_settings(settings, first):
        text = plistlib.dumps(settings)
        data = macos._call("CFDataCreate", None, text, ctypes.c_long(len(text)))
        parsed = macos._call("CFPropertyListCreateWithData", None, data, None, None, None)
        assert next(macos.routes(URL, parsed)) == first

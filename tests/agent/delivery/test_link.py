import pickle
import subprocess
import sys
from contextlib import closing

import pytest
import trustme

from roster_agent.delivery.link import Link, Reply, _answer
from roster_agent.delivery.outcome import DeliveryError
from roster_collector.store.database import database_url
from roster_inventory.codec import InvalidRecordError, parse, serialize
from roster_inventory.records.report import Receipt
from tests.support.relay import Laptop, Relay, refusal


@pytest.fixture
def secure(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(Relay(database_url(), authority.issue_cert("127.0.0.1"))) as relay:
        yield relay


def test_a_private_ca_is_trusted_only_when_it_is_given(secure, tmp_path):
    laptop = Laptop(tmp_path / "laptop", secure)
    laptop.finds("a")
    assert "certificate" in laptop.ships().error
    laptop.set(ca_file=str(tmp_path / "missing.pem"))
    assert "correct `ca_file`" in laptop.ships().error
    laptop.set(ca_file=str(tmp_path / "ca.pem"))
    laptop.reports("a")


@pytest.mark.parametrize("source", ["setting", "environment"])
def test_https_goes_by_the_proxy_whose_password_stays_unsaid(
    secure, relay, tmp_path, monkeypatch, source
):
    laptop = Laptop(tmp_path / "laptop", secure)
    proxy = relay.url.replace("//", "//ana:hunter2@")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", proxy) if source == "environment" else laptop.set(proxy=proxy)
    relay.outage = 407, {}, b""
    error = laptop.ships().error
    assert "proxy" in error
    assert "hunter2" not in error
    assert relay.requests == [("CONNECT", secure.url.removeprefix("https://"))]


def test_plain_http_never_goes_by_a_proxy(laptop, relay, monkeypatch):
    monkeypatch.setenv("http_proxy", relay.url)
    laptop.set(proxy=relay.url)
    laptop.reports("a")
    assert all(path.startswith("/v1/") for _, path in relay.requests)


@pytest.mark.parametrize(
    "address",
    [
        "http://roster.example.com",
        "http://127.0.0.1.example.com",
        "http://localhost.example.com",
        "roster.example.com",
        "ftp://roster.example.com",
        "https://",
        "https://ana:hunter2@roster.example.com",
        "https://roster.example.com:99999",
        "https://roster.example.com:port",
        "https://roster.example.com/?token=hunter2",
    ],
)
def test_an_unsafe_address_is_refused_before_any_contact(address):
    with pytest.raises(DeliveryError, match="https") as refused:
        Link(address, ca_file=None, proxy=None, seconds=1)
    assert "hunter2" not in str(refused.value)


def test_a_trailing_slash_does_no_harm(laptop, relay):
    laptop.set(collector=f"{relay.url}/")
    laptop.reports("a")


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("30", 30),
        ("0", 1),
        ("999999999", 3600),
        ("Mon, 01 Jan 2001 00:02:00 GMT", 120),
        ("soon", None),
    ],
)
def test_retry_after_is_bounded_and_ignores_our_clock(header, seconds):
    headers = {"retry-after": header, "date": "Mon, 01 Jan 2001 00:00:00 GMT"}
    assert Reply(429, headers, b"").retry_after == seconds


def test_a_bad_token_is_explained_and_never_repeated(laptop, relay):
    laptop.set(token="expired-token")
    assert laptop.ships().error.count("ask for a new one") == 1
    relay.faults = [refusal(401, "bad-token", reason="expired-token is no good")]
    assert "expired-token" not in laptop.ships().error


def test_a_token_file_may_come_from_notepad(laptop, relay, tmp_path):
    laptop.set(token=None, token_file=str(tmp_path / "token.txt"))
    assert "cannot be read" in laptop.ships().error
    (tmp_path / "token.txt").write_bytes(f"\ufeff{relay.token}\r\n".encode())
    laptop.reports("a")


def test_a_heartbeat_loads_no_validator_and_no_command_line(laptop):
    laptop.reports("a")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roster_agent.daemon.jobs", "ship"],
        input=pickle.dumps((laptop.state, laptop.settings, laptop.recorder.spool, 30)),
        capture_output=True,
    )
    assert b"1 server, unchanged" in done.stdout
    assert not {b"pydantic", b"click", b"rich"} & set(done.stderr.split())


@pytest.mark.parametrize("sequence", [0, 10**15 - 1, 2**53, 2**53 + 1, -1])
@pytest.mark.parametrize("digest", [None, "a" * 7, "a" * 8, "a" * 64, "a" * 65, "A" * 64])
def test_a_receipt_means_the_same_however_it_is_read(sequence, digest):
    def read(reader, body):
        try:
            return reader(Receipt, body)
        except InvalidRecordError:
            return None

    for name in ("latest", "policy_digest", "fleet_key"):
        body = serialize(Receipt(sequence=sequence, **{name: digest}))
        assert read(_answer, body) == read(parse, body)

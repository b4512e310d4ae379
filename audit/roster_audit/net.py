"""Whom a connection trusts, and which hosts may be reached without TLS."""

from ipaddress import ip_address
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl import SSLContext


def tls_context(ca_file: str | None = None) -> "SSLContext":
    """Trust the system's store, or only `ca_file`. Raises OSError if that cannot be read."""
    # Loaded here, so that asking about a host costs no TLS library.
    import ssl

    import truststore

    if ca_file is None:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context(cafile=ca_file)


def is_loopback(host: str) -> bool:
    """`localhost`, 127.0.0.0/8 or ::1. No name is resolved, and IPv6 comes without brackets."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

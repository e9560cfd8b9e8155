"""A connection to a server that has proved who it is, made before anything is sent."""

import base64
import hashlib
import http.client
import ipaddress
import os
import re
import socket
import ssl
from pathlib import Path
from typing import Optional

PIN = r"sha256//[A-Za-z0-9+/]{43}="


class Untrusted(OSError):
    """Nothing was sent."""


def _site_settings() -> str:
    try:
        text = Path(os.environ.get("CROSSJACK_CONFIG") or "/etc/crossjack/config.yaml").read_text("utf-8", "replace")
    except OSError:
        return ""
    return re.sub(r"(?m)(^|\s)#.*", "", text)


def site_pins() -> list[str]:
    """tls.server_pins. Nothing else in the settings has the form of a pin, so this needs no YAML parser."""
    return re.findall(PIN, os.environ.get("CROSSJACK_SERVER_PINS") or _site_settings())


def site_allows_plain_http() -> bool:
    """tls.allow_plain_http."""
    in_file = re.search(r"\ballow[-_]plain[-_]http:\s*[\"']?(\w+)", _site_settings())
    value = os.environ.get("CROSSJACK_ALLOW_PLAIN_HTTP") or (in_file[1] if in_file else "")
    return value.lower() in ("true", "yes", "on")


def _der_element(data: bytes, start: int) -> tuple[int, int]:
    """Where the content of the element at `start` begins and ends."""
    if data[start + 1] < 0x80:
        return start + 2, start + 2 + data[start + 1]
    content = start + 2 + (data[start + 1] & 0x7F)
    return content, content + int.from_bytes(data[start + 2:content], "big")


def pin_of(certificate: bytes) -> str:
    """The digest of a certificate's public key, which RFC 5280 puts after five fields and an optional version."""
    at = _der_element(certificate, _der_element(certificate, 0)[0])[0]
    for _ in range(6 if certificate[at] == 0xA0 else 5):
        at = _der_element(certificate, at)[1]
    key = certificate[at:_der_element(certificate, at)[1]]
    return "sha256//" + base64.b64encode(hashlib.sha256(key).digest()).decode()


def connect_plain(host: str, port: int, timeout: float, anywhere: bool) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    connection.connect()
    if anywhere or ipaddress.ip_address(connection.sock.getpeername()[0].removeprefix("::ffff:")).is_loopback:
        return connection
    connection.close()
    raise Untrusted("it is not on loopback, and so needs TLS; write https:// in its URL")


def _connect_pinned(host: str, port: int, timeout: float, pins: list[str]) -> Optional[ssl.SSLSocket]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols([*pins, "http/1.1"])  # A server with two certificates then shows the pinned one.
    secured = context.wrap_socket(socket.create_connection((host, port), timeout), server_hostname=host)
    if (certificate := secured.getpeercert(binary_form=True)) and pin_of(certificate) in pins:
        return secured
    secured.close()
    return None


def connect_tls(
    host: str, port: int, timeout: float, pins: list[str], ca_file: Optional[str]
) -> http.client.HTTPConnection:
    """To a server that has one of the pins, or else a certificate from an authority."""
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    if pins and (pinned := _connect_pinned(host, port, timeout, pins)):
        connection.sock = pinned
        return connection
    context = ssl.create_default_context(cafile=ca_file)
    try:
        connection.sock = context.wrap_socket(socket.create_connection((host, port), timeout), server_hostname=host)
    except ssl.SSLCertVerificationError as error:
        cause = f"it has none of the known pins, and {error.verify_message}" if pins else error.verify_message
        raise Untrusted(
            f"its certificate is not trusted ({cause}); copy the server's config.yaml to this host, or"
            " set CROSSJACK_SERVER_PINS to what `crossjack-server pin` prints"
        ) from error
    return connection

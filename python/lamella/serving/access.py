"""Who may ask: the bearer tokens, and the headers that give a web page away."""

import hmac
import ipaddress
import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from lamella.errors import InputError
from lamella.serving.options import ServeOptions
from lamella.serving.refusals import RefusalError


def _address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address_of(host)
    return address.is_loopback if address else host == "localhost"


def _token(purpose: str, file: str | None) -> bytes | None:
    variable = f"LAMELLA_{purpose.upper()}_TOKEN"
    text = Path(file).read_text(encoding="utf-8-sig") if file else os.environ.get(variable)
    if text is not None and len(text.split()) != 1:
        raise InputError(f"{file or variable} must hold one token, without spaces")
    return None if text is None else text.strip().encode()


class Access:
    """Once any token is set, each kind of request needs its own, and a kind that has none is refused."""

    def __init__(self, options: ServeOptions) -> None:
        host = options.listen[0].lower()
        self._is_local = _is_loopback(host)
        self._hosts = {name.lower() for name in options.hosts}
        if not self._is_local:
            self._hosts |= {host, socket.gethostname().lower()}
        files = {"write": options.write_token_file, "read": options.read_token_file}
        self._tokens = {purpose: token for purpose, file in files.items() if (token := _token(purpose, file))}
        if not self._tokens and not self._is_local:
            raise InputError(
                f"other machines can reach {host}, so it needs a token: pass --write-token-file or --read-token-file, "
                "or set LAMELLA_WRITE_TOKEN or LAMELLA_READ_TOKEN"
            )
        if len(set(self._tokens.values())) < len(self._tokens):
            raise InputError("the tokens for writing and for reading must differ")

    def check_origin(self, request: web.Request) -> None:
        """A page can send requests here, or have a name of its own point here. Its browser tells either."""
        authority = request.headers.get("Host", "localhost").lower()
        try:
            host = urlsplit(f"//{authority}").hostname or ""
        except ValueError:
            host = ""
        # An address cannot be made to point elsewhere, as a name can.
        if not (_is_loopback(host) or host in self._hosts or (not self._is_local and _address_of(host))):
            raise RefusalError(403, f"this server does not answer to the host {authority}; --allow-host adds a name")
        if request.headers.get("Origin", f"//{authority}").lower().partition("//")[2] != authority:
            raise RefusalError(403, "this server takes no request from a web page")

    def check_token(self, request: web.Request, *purposes: str) -> None:
        """Passes if the request has the token for one of `purposes`."""
        if not self._tokens:
            return
        scheme, _, text = request.headers.get("Authorization", "").partition(" ")
        given = text.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
        granted = {purpose for purpose, token in self._tokens.items() if hmac.compare_digest(token, given)}
        if not granted:
            raise RefusalError(401, "the request needs the header Authorization: Bearer, with a valid token")
        if granted.isdisjoint(purposes):
            raise RefusalError(403, f"the request needs the {purposes[0]} token")

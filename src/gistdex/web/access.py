"""Who may ask the server for what."""

import hmac
import ipaddress
import re
import socket
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jwt

from gistdex.errors import UsageError
from gistdex.query.where import parse_filter

_SHORTEST_TOKEN = 16
_ALGORITHM = "HS256"
_SHORTEST_KEY = 32  # RFC 7518 asks for a key as long as the hash.
_LATEST_EXPIRY = 10**12  # JavaScript's Date.now() is past it.
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)


@dataclass(frozen=True)
class Caller:
    """The sender of a request: which documents they may see, and where they are."""

    within: str | None = None
    """The filter of their token. None if they may see every document."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """That filter's parameters."""
    is_local: bool = False
    """Whether they are on this machine, and so may know where its files are."""


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address that the server listens on."""
    token: str | None = None
    names: tuple[str, ...] = ()
    """Further host names that the server goes by, such as that of a proxy in front of it."""
    read_only: bool = False
    largest_request: int = 100_000_000
    """Bytes."""
    origins: tuple[str, ...] = ()
    """Other sites whose pages may call the API, such as ``https://example.com``."""
    search_seconds: float = 10
    """How long a search may take, its wait for a thread included."""
    rerank_model: str | None = None
    """The cross-encoder for requests that ask to rerank. A request cannot name one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "origins", tuple(map(_origin, self.origins)))
        if not self.search_seconds > 0:
            raise UsageError(f"a search needs more than {self.search_seconds:g} seconds")
        if self.token is None and not _is_loopback(self.host):
            raise UsageError(
                f"other machines can reach {self.host or 'every address'}, so it needs a token: "
                "set GISTDEX_TOKEN to a long secret, or pass --token"
            )
        if self.token is not None and not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},}}", self.token):
            raise UsageError(
                f"a token is {_SHORTEST_TOKEN} or more ASCII characters without spaces: "
                "make one with openssl rand -hex 16"
            )

    def knows_host(self, header: str) -> bool:
        """Whether a `Host` header names this server. A hostile page can point other names at it."""
        name = _name_in(header)
        if _is_loopback(name) or name in self._own_names:
            return True
        return not _is_loopback(self.host) and _address(name) is not None

    def knows_origin(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.lower().partition("://")
        same = authority == host.lower() or _name_in(authority) in self._given_names
        return same and scheme in _DEFAULT_PORTS

    def accepts(self, authorization: str) -> bool:
        if self.token is None:
            return True
        scheme, _, given = authorization.partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(
            given.encode(), self.token.encode()
        )

    def sign(
        self, where: str, params: Mapping[str, Any] | None = None, seconds: float = 3600
    ) -> str:
        """A read-only token for the documents that pass a filter, which lasts for `seconds`."""
        if parse_filter(where, params) is None:
            raise UsageError("a token needs a filter, such as \"customer = 'acme'\"")
        claims = {"where": where, "params": dict(params or {}), "exp": int(time.time() + seconds)}
        return jwt.encode(claims, self._key(), _ALGORITHM)

    def _bearer(self, token: str) -> Caller:
        try:
            claims = jwt.decode(token, self._key(), [_ALGORITHM], {"require": ["exp", "where"]})
        except jwt.ExpiredSignatureError:
            raise UsageError("the token has expired: get a new one") from None
        except jwt.InvalidTokenError as error:
            raise UsageError(f"the token is refused ({error}): gistdex token makes one") from None
        if int(claims["exp"]) > _LATEST_EXPIRY:
            raise UsageError("the token would never expire: give 'exp' in seconds, not in ms")
        where, params = claims["where"], claims.get("params") or {}
        if not (isinstance(where, str) and where.strip() and isinstance(params, dict)):
            raise UsageError("the token needs a filter as its 'where', and an object as 'params'")
        return Caller(where, params)

    def _key(self) -> str:
        """The signing key. It must be long, since a signed token lets one guess at it offline."""
        if len(self.token or "") < _SHORTEST_KEY:
            raise UsageError(
                f"a token with a filter is signed with the server's token, which then needs "
                f"{_SHORTEST_KEY} or more characters: set GISTDEX_TOKEN=$(openssl rand -hex 16)"
            )
        return self.token or ""

    @cached_property
    def _given_names(self) -> set[str]:
        return set(map(_name_in, self.names)) - {""}

    @cached_property
    def _own_names(self) -> set[str]:
        own = (
            set() if _is_loopback(self.host) else {self.host.lower(), socket.gethostname().lower()}
        )
        return (own | self._given_names) - {""}


def identify(access: Access, headers: Mapping[str, str], address: str) -> Caller:
    """The caller at an address. Raises UsageError if their token is missing or is refused."""
    authorization = headers.get("authorization", "")
    scheme, _, token = authorization.partition(" ")
    # A filter is never dropped in silence, even by a server that needs no token.
    if scheme.lower() == "bearer" and token != access.token and token.count(".") == 2:
        return access._bearer(token)
    if not access.accepts(authorization):
        raise UsageError("this server needs its token: send 'Authorization: Bearer TOKEN'")
    # A proxy on this machine calls from a loopback address too, on behalf of anyone.
    is_proxied = access.names or "forwarded" in headers or "x-forwarded-for" in headers
    is_direct = not is_proxied and headers.get("origin") not in access.origins
    return Caller(is_local=is_direct and _is_loopback(address))


def _origin(site: str) -> str:
    """A site's address as a browser spells it in the `Origin` header."""
    scheme, _, authority = site.lower().removesuffix("/").partition("://")
    if scheme not in _DEFAULT_PORTS or not _name_in(authority):
        raise UsageError(
            f"{site!r} is not an origin: give a scheme and a host without a path, "
            "such as https://example.com"
        )
    return f"{scheme}://{authority.removesuffix(_DEFAULT_PORTS[scheme])}"


def _name_in(authority: str) -> str:
    """The host's name, without its port and brackets. Empty if it is no host."""
    match = _HOST.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    if name in ("127.0.0.1", "localhost"):
        return True
    address = _address(name)
    return address is not None and address.is_loopback

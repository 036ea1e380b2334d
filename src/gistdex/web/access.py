"""Who may ask the server for what."""

import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass
from functools import cached_property

from gistdex.errors import UsageError

_SHORTEST_TOKEN = 16
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)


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
        """A foreign name may be one that a hostile page has pointed at this machine."""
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

    @cached_property
    def _given_names(self) -> set[str]:
        return set(map(_name_in, self.names)) - {""}

    @cached_property
    def _own_names(self) -> set[str]:
        own = (
            set() if _is_loopback(self.host) else {self.host.lower(), socket.gethostname().lower()}
        )
        return (own | self._given_names) - {""}


def _origin(site: str) -> str:
    """As a browser spells it in the `Origin` header."""
    scheme, _, authority = site.lower().removesuffix("/").partition("://")
    if scheme not in _DEFAULT_PORTS or not _name_in(authority):
        raise UsageError(
            f"{site!r} is not an origin: give a scheme and a host without a path, "
            "such as https://example.com"
        )
    return f"{scheme}://{authority.removesuffix(_DEFAULT_PORTS[scheme])}"


def _name_in(authority: str) -> str:
    """Without its port and brackets. Empty if it is no host."""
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

"""Where the server listens, and the names under which it may be reached."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from quoth.core.errors import InvalidInput

_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class HttpOrigin:
    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "HttpOrigin | None":
        """Parse an origin. None unless the text is a scheme, a host and perhaps a port, and nothing more."""
        try:
            parts = urlsplit(url)
            port = parts.port or _USUAL_PORTS[parts.scheme]
            host = (parts.hostname or "").encode("idna").decode()
        except (ValueError, KeyError):
            return None
        has_more = parts.path not in ("", "/") or parts.query or parts.fragment or "@" in parts.netloc
        return cls(parts.scheme, host, port) if host and not has_more and parts.scheme in _USUAL_PORTS else None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == _USUAL_PORTS[self.scheme] else f":{self.port}")


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    # What browsers see, behind a proxy.
    public: HttpOrigin | None = None
    # Other names that lead here, such as a service's inside a cluster.
    names: tuple[str, ...] = ()

    @property
    def is_local(self) -> bool:
        """Whether only this machine can reach it, as far as can be told."""
        return is_loopback(self.host) and not (self.public or self.names)

    @property
    def origin(self) -> HttpOrigin:
        """The origin to print."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return self.public or HttpOrigin("http", host.lower(), self.port)

    def reached_as(self, host_header: str) -> HttpOrigin | None:
        """The origin that a request was sent to. None for a foreign name, which someone else may have pointed here."""
        if self.public and HttpOrigin.parse(f"{self.public.scheme}://{host_header}") == self.public:
            return self.public
        origin = HttpOrigin.parse(f"http://{host_header}")
        if origin is None:
            return None
        # Any port will do, since a tunnel or a container may give us another.
        is_ours = is_loopback(origin.host) or origin.host in (self.host.lower(), *self.names)
        return origin if is_ours or (self.host in ("0.0.0.0", "::") and _ip(origin.host)) else None


def public_origin(url: str) -> HttpOrigin:
    origin = HttpOrigin.parse(url)
    if origin is None:
        raise InvalidInput(f"--public-url cannot be {url!r}. Give an address with no path: https://memory.example.com")
    return origin


def host_name(name: str) -> str:
    origin = HttpOrigin.parse(f"http://{name}")
    if origin is None or not re.fullmatch(r"[\w.-]+", name):
        raise InvalidInput(f"--allow-host cannot be {name!r}. Give one name, with no scheme or port: quoth.internal")
    return origin.host


def is_loopback(host: str) -> bool:
    ip = _ip(host)
    return ip.is_loopback if ip else host.lower() == "localhost"


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def listen(host: str, port: int) -> socket.socket:
    """Open a server's socket ahead of the server, so that its port is known."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port.") from None
    # asyncio does not do this for a socket that it is handed, and each answer on an open connection would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

"""Which requests are meant for this server. Any web page can make a browser send others.

A page on another site can post here, and then the browser names that site in `Origin`. Or it can point its own name
at this address (DNS rebinding), and then that name is in `Host`. An address in `Host` is safe: none can be rebound.
"""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from aiohttp import web

from aristotle.app.server.jobs import Reply, refusal
from aristotle.errors import InputError, quoted

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)(?:%[\w.%-]+)?\]|([\w-]+(?:\.[\w-]+)*)\.?)(?::([0-9]{1,5}))?", re.ASCII)
_USUAL_PORTS = {"http": 80, "https": 443}


class Authority(NamedTuple):
    name: str
    port: int | None


class AllowedHosts(NamedTuple):
    own_names: frozenset[str] = frozenset()  # of the machine
    given: frozenset[Authority] = frozenset()  # by --allow-host

    def refusal_for(self, request: web.BaseRequest) -> Reply | None:
        """A request with neither header is no browser's; load balancers send such."""
        hosts = request.headers.getall("Host", [])
        if absolute := re.match(r"\w+://([^/?#]*)", request.raw_path):
            hosts = [*hosts, absolute[1]]
        for host in hosts:
            if not self._is_own(_authority(host)):
                fix = "if it is, start the server with --allow-host and that name"
                return refusal(403, f"Host: {quoted(host)} is not known as a name of this server; {fix}", "Host")
        for origin in request.headers.getall("Origin", []):
            if not self._is_own_page(origin, _authority(hosts[0]) if hosts else None):
                fix = "if it is a proxy for it, start the server with --allow-host and that name"
                return refusal(403, f"Origin: {quoted(origin)} is a different site from this server; {fix}", "Origin")
        return None

    def _is_own(self, host: Authority | None) -> bool:
        if host is None:
            return False
        # Browsers never look up these names in DNS.
        is_local = host.name.rpartition(".")[2] == "localhost"
        is_given = any(host.name == given.name for given in self.given)
        return is_local or is_given or host.name in self.own_names or _is_address(host.name)

    def _is_own_page(self, origin: str, host: Authority | None) -> bool:
        scheme, _, rest = origin.lower().partition("://")
        page = _authority(rest)
        if page is None or scheme not in _USUAL_PORTS:
            return False
        port = page.port or _USUAL_PORTS[scheme]
        if host and host.name == page.name and (host.port or _USUAL_PORTS[scheme]) == port:
            return True
        # A proxy may drop the port from Host or put our address there. If it does neither, the port is another site's.
        is_other_port = host is not None and host.name == page.name and host.port is not None
        return (page.name, port) in self.given or ((page.name, None) in self.given and not is_other_port)


def allowed_hosts(listening_on: str, given: Iterable[str]) -> AllowedHosts:
    """`listening_on` is --host as it was typed."""
    machine = socket.gethostname()
    short = machine.partition(".")[0]
    names = [listening_on, machine, short, f"{short}.local"]
    if not (_is_address(listening_on) and ip_address(listening_on).is_loopback):
        names.append(socket.getfqdn(machine))  # this can wait for DNS
    own_names = frozenset(found.name for name in names if (found := _authority(name)))
    return AllowedHosts(own_names, frozenset(map(_given, given)))


def _given(text: str) -> Authority:
    with suppress(UnicodeError):
        name, colon, port = text.partition(":")
        as_sent = f"[{text}]" if colon and _is_address(text) else name.encode("idna").decode() + colon + port
        if found := _authority(as_sent):
            return found
    raise InputError("--allow-host", f"must be a name such as gpu.example.org, with no scheme or *, not {quoted(text)}")


def _authority(text: str) -> Authority | None:
    found = _AUTHORITY.fullmatch(text.lower())
    return Authority(found[1] or found[2], int(found[3]) if found[3] else None) if found else None


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True

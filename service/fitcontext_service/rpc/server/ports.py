"""Claims the ports before anything starts, so that one that is taken is reported once and in plain words."""

import errno
import ipaddress
import socket
import sys
from contextlib import ExitStack
from typing import Any

_NOT_ON_THIS_MACHINE = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    return all(ipaddress.ip_address(place[0]).is_loopback for _, place in _resolve(host))


def claim(host: str, port: int, held: ExitStack) -> int:
    """The port, or a free one for 0. On Linux it is ours until `held` is closed.

    Workers share a port through SO_REUSEPORT, which would let a second server join them unnoticed. So each server first
    binds without it, which fails if anything listens there, and takes a name that covers the time until its workers do.
    """
    try:
        with ExitStack() as sockets:
            port = _bind_every_address(host, port, sockets)
            if sys.platform == "linux":
                sockets.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0fitcontext {port} {host}"[:100])
                held.push(sockets.pop_all())
    except OSError as error:
        problem = "the port is taken" if error.errno == errno.EADDRINUSE else error.strerror
        raise ValueError(f"cannot listen on {address(host, port)}: {problem}") from None
    return port


def _bind_every_address(host: str, port: int, sockets: ExitStack) -> int:
    places = _resolve(host)
    missing = 0
    for family, place in places:
        try:
            probe = sockets.enter_context(socket.socket(family))
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # A restart need not wait for TIME_WAIT.
            probe.bind((place[0], port, *place[2:]))
            port = probe.getsockname()[1]
        except OSError as error:
            missing += 1  # "localhost" may also name ::1 where there is no IPv6.
            if error.errno not in _NOT_ON_THIS_MACHINE or missing == len(places):
                raise
    return port


def _resolve(host: str) -> list[tuple[socket.AddressFamily, Any]]:
    try:
        found = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise ValueError(f"cannot listen on {host!r}: it is no address or known host name") from None
    return list(dict.fromkeys((family, place) for family, *_, place in found))

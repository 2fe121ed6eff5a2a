"""Keeps a case, and any Python that it starts, off the network and out of its environment.

Old releases of datasets ignore the offline variables, so the refusal sits at the socket. The
store's manifests do not cover bytecode, so damage to that is met here too.
"""

from __future__ import annotations

import errno
import os
import sys
from importlib.machinery import SourceFileLoader
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
# For each event that changes a file, which arguments are paths.
_CHANGES = {
    "open": (0,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.mkdir": (0,),
    "os.truncate": (0,),
    "os.chmod": (0,),
    "os.utime": (0,),
    "os.link": (1,),
    "os.symlink": (1,),
    "shutil.rmtree": (0,),
}
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname")
_WATCHED = frozenset([*_CHANGES, *_LOOKUPS, "socket.connect", "socket.sendto"])


def _is_local(host: Any) -> bool:
    import ipaddress

    name = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name in (None, "", "localhost", os.uname().nodename)
    return address.is_loopback or address.is_unspecified


def _check(event: str, arguments: tuple[Any, ...], protected: tuple[str, ...]) -> None:
    if event not in _CHANGES:
        address = arguments if event in _LOOKUPS else arguments[1]
        if isinstance(address, tuple) and not _is_local(address[0]):
            raise OSError(errno.ENETUNREACH, f"tunecheck runs cases offline: {address[0]} refused")
    elif event != "open" or arguments[2] & _WRITING:
        for path in (arguments[i] for i in _CHANGES[event] if not isinstance(arguments[i], int)):
            real = os.path.realpath(os.fsdecode(path))
            if real.startswith(protected) and "__pycache__" not in real:
                raise PermissionError(errno.EACCES, "a case may not change its environment", path)


def guard() -> None:
    protected = tuple(os.environ["TUNECHECK_PROTECTED"].split(os.pathsep))

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _WATCHED:
            _check(event, arguments, protected)

    sys.addaudithook(hook)


def _get_code(loader: SourceFileLoader, name: str, cached: Any = SourceFileLoader.get_code) -> Any:
    """A full disk or a crash can cut bytecode short, and Python would fail every import of it."""
    try:
        return cached(loader, name)
    except (EOFError, ValueError):
        return loader.source_to_code(loader.get_data(loader.path), loader.path)


SourceFileLoader.get_code = _get_code  # type: ignore[method-assign, assignment]
# The worker is spared, as its imports would pay for the hook; it calls `guard` in each child.
if os.environ.get("TUNECHECK_GUARD"):
    guard()

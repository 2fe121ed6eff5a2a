"""pip's requirements format. Nothing in a file is run, and no address in it is contacted."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tunecheck.audit.pins import Pins, version_in_url
from tunecheck.files import read_text
from tunecheck.text import redact

_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[ =]*(.+)")
_EDITABLE = re.compile(r"(?:-e|--editable)[ =]*")
_LOCATION = re.compile(r"[\w+]+://|file:|[.~/]|\w:\\|[^\s@]+\.(?:whl|zip|gz)$|[\w.-]+/")
# Every freeze of these libraries has them, and a file written by hand does not.
_IN_EVERY_FREEZE = {"filelock", "idna", "packaging"}
_NEEDS = {
    "trl": ("transformers", "accelerate", "datasets", "torch"),
    "peft": ("transformers", "accelerate", "torch"),
    "accelerate": ("torch", "numpy"),
    "transformers": ("huggingface-hub", "numpy"),
    "datasets": ("pyarrow", "fsspec", "huggingface-hub", "numpy"),
}


def read_requirements(text: str, path: Path) -> Pins:
    pins = Pins()
    add_requirements(pins, text, path, {path.resolve()})
    ranges = pins.packages.keys() - pins.exact().keys()
    pins.complete = (
        not (pins.notes or pins.anonymous) and pins.packages.keys() - ranges >= _IN_EVERY_FREEZE
    )
    # A freeze leaves setuptools out, and a file that only looks like one may leave out more.
    needed = [name for library in pins.packages for name in _NEEDS.get(library, ())]
    for name in ("setuptools", *needed) if pins.complete else ():
        pins.add(name, None, str(path))
    return pins


def add_requirements(pins: Pins, text: str, path: Path, visited: set[Path]) -> None:
    for number, line in _lines(text):
        where = f"{path}:{number}"
        if include := _INCLUDE.fullmatch(line):
            _include(pins, include[1].strip("\"'"), path, where, visited)
        elif _EDITABLE.match(line) or not line.startswith("-"):
            entry = re.split(r"\s+-[-\w]", _EDITABLE.sub("", line, 1) if line[0] == "-" else line)[
                0
            ]
            if _LOCATION.match(entry):
                _add_location(pins, entry, where)
            else:
                pins.add_requirement(entry, where)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    joined, first = "", 0
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        first = first or number
        joined += line.removesuffix("\\")
        if not line.endswith("\\"):
            if joined.strip():
                yield first, joined.strip()
            joined, first = "", 0


def _include(pins: Pins, name: str, path: Path, where: str, visited: set[Path]) -> None:
    included = path.parent / name
    if "://" in name or not included.is_file():
        pins.notes.append(
            redact(f"{where}: {shlex.quote(name)} was not read, so its pins are unknown")
        )
    elif included.resolve() not in visited:
        visited.add(included.resolve())
        add_requirements(pins, read_text(included), included, visited)


def _add_location(pins: Pins, entry: str, where: str) -> None:
    """A URL or a path, named by its egg, its wheel, or its last folder."""
    location, _, marker = entry.partition(" ;")
    egg = re.search(r"[#&]egg=([\w.-]+)", location)
    last = re.split(r"[/\\]", location.partition("#")[0].rstrip("/\\"))[-1]
    name = egg[1] if egg else re.split(r"@|\.git\b|\[|-\d", last)[0]
    # Without a name of its own, `-e .` or a fork's folder could be any of the libraries.
    pins.anonymous |= not egg and not last.endswith(".whl")
    if re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", name):
        version = version_in_url(location)
        pins.add_requirement(
            name + (f"=={version}" if version else "") + (f";{marker}" if marker else ""), where
        )

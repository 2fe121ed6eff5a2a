"""The failures that end as a message and an exit code instead of a traceback."""

from __future__ import annotations

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FINDING = 1
    BAD_INPUT = 2
    COULD_NOT_TELL = 3


class TunecheckError(Exception):
    """tunecheck could not get an answer."""

    exit_code = Exit.COULD_NOT_TELL


class InputError(TunecheckError):
    """The user has to change a file or an argument."""

    exit_code = Exit.BAD_INPUT


class Unresolvable(InputError):
    """The requirements cannot be satisfied together."""


def unknown(what: str, name: str, known: list[str], hint: str) -> InputError:
    from difflib import get_close_matches

    close = get_close_matches(name, known, n=3)
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    return InputError(f"unknown {what} {name!r}.{guess} {hint}")

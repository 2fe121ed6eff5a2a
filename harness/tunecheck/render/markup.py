"""Putting anybody's text into Markdown so that it stays text."""

from __future__ import annotations

import re

from tunecheck.text import printable


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def code(text: str) -> str:
    """An inline span, on one line."""
    text = " ".join(printable(text).split())
    ticks, pad = _ticks(text, 1), " " if "`" in text or not text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def fenced(text: str) -> str:
    text = printable(text).strip("\n")
    return f"{_ticks(text, 3)}text\n{text}\n{_ticks(text, 3)}"


def escaped(text: str) -> str:
    """Prose on one line, with no markup or mention left in it."""
    # An underscore inside a word is no emphasis.
    markup = r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])"
    line = re.sub(markup, r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", line)

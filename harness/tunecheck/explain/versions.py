"""The versions in a paste: pip list, pip freeze, conda list, `transformers env` and `trl env`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_OTHER_NAMES = {"pytorch": "torch", "hf-hub": "huggingface-hub"}


def versions_in(text: str, packages: Iterable[str]) -> dict[str, set[str]]:
    names = "|".join(name.replace("-", "[-_ ]") for name in (*packages, *_OTHER_NAMES))
    pattern = (
        rf"(?<![\w/\\.-])({names})`?(?: version(?: \([^)\n]{{0,30}}\))?)?"
        r"(?:[ \t]*(?:==|:|=|\|)[ \t]*|[ \t]{2,}|-| (?=\S+[ \t]*$))`?v?"
        r"(\d+\.\d+(?:\.\d+)?(?:\.?(?:dev|rc|post)\d*)?)"
    )
    found: dict[str, set[str]] = {}
    for name, version in re.findall(pattern, text, re.IGNORECASE | re.MULTILINE):
        name = re.sub("[_ ]", "-", name.lower())
        found.setdefault(_OTHER_NAMES.get(name, name), set()).add(version)
    return found

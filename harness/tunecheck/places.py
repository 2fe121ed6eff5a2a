"""Where the catalog and the cache live."""

from __future__ import annotations

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def root() -> Path:
    """The folder that holds cases/, fixtures/, stacks/ and reports/."""
    if chosen := os.environ.get("TUNECHECK_ROOT"):
        return Path(chosen).resolve()
    bundled = PACKAGE / "data"
    return bundled if bundled.is_dir() else PACKAGE.parents[1]


def cache() -> Path:
    if chosen := os.environ.get("TUNECHECK_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("tunecheck").resolve()


def area(name: str) -> Path:
    """A part of the cache. The extra level keeps eviction away from a user's own files."""
    folder = cache() / "tunecheck-v1" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder

"""Locks that the kernel releases when their holder dies."""

from __future__ import annotations

import fcntl
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tunecheck import places


@contextmanager
def locked(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Hold the named lock. Yields False if it is taken and `wait` is off."""
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    with (places.area("locks") / name).open("a") as handle:
        try:
            fcntl.flock(handle, mode)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held


@contextmanager
def work_folder() -> Iterator[Path]:
    """A private folder on the store's file system. `clear_abandoned` removes it after a crash."""
    folder = places.area("work") / uuid.uuid4().hex[:12]
    with locked(folder.name):
        try:
            folder.mkdir()
            yield folder
        finally:
            _remove(folder)


def clear_abandoned() -> None:
    for folder in places.area("work").iterdir():
        with locked(folder.name, wait=False) as abandoned:
            if abandoned:
                _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (places.area("locks") / folder.name).unlink(missing_ok=True)

"""Running other programs so that an interrupt stops them all, from whichever thread."""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tunecheck.errors import TunecheckError

stopping = threading.Event()
_running: set[subprocess.Popen[bytes]] = set()


class Stopped(BaseException):
    """Unwinds a background thread after an interrupt."""


@contextmanager
def started(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    check_stop()
    try:
        process = subprocess.Popen(command, **options)
    except OSError as error:
        raise TunecheckError(f"cannot run {command[0]}: {error.strerror}") from None
    _running.add(process)
    try:
        check_stop()
        yield process
    finally:
        _running.discard(process)
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def capture(
    command: Sequence[str | Path],
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    minutes: int = 10,
) -> subprocess.CompletedProcess[str]:
    pipe = subprocess.PIPE
    with started(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env) as process:
        try:
            streams = process.communicate(stdin, minutes * 60)
        except subprocess.TimeoutExpired:
            raise TunecheckError(
                f"{Path(command[0]).name} did not finish in {minutes} minutes"
            ) from None
    out, err = (data.decode(errors="surrogateescape") for data in streams)
    check_stop()
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def check_stop() -> None:
    if stopping.is_set():
        raise Stopped


def stop_all() -> None:
    stopping.set()
    for process in list(_running):
        process.terminate()

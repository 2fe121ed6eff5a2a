"""Timing a command."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

TUNECHECK = (sys.executable, "-m", "tunecheck")
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timed:
    seconds: float
    # The largest resident size of the command, or of any process that it waited for.
    megabytes: float


def timed(
    command: Command, env: Mapping[str, str] | None = None, codes: Sequence[int] = (0,)
) -> Timed:
    variables = {**os.environ, **(env or {})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    began = time.perf_counter()
    process = subprocess.Popen(
        command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in codes:
        raise SystemExit(f"exit code {process.returncode} from {' '.join(map(str, command))}")
    return Timed(time.perf_counter() - began, usage.ru_maxrss / 1000)


def best_of(
    runs: int,
    command: Command,
    env: Mapping[str, str] | None = None,
    codes: Sequence[int] = (0,),
) -> Timed:
    return min((timed(command, env, codes) for _ in range(runs)), key=lambda one: one.seconds)

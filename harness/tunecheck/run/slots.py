"""Sharing the cores: a slot for each stack under way, and the idle ones to whoever asks."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from tunecheck import processes

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Slots:
    def __init__(self, jobs: int, units: int = 1) -> None:
        self._idle = jobs - units
        self._lock = threading.Lock()

    def borrow(self) -> bool:
        with self._lock:
            available = self._idle > 0
            self._idle -= available
            return available

    def give_back(self, slots: int = 1) -> None:
        with self._lock:
            self._idle += slots


def in_parallel(work: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[tuple[T, R]]:
    """Each item with its result, as it finishes. An interrupt stops every process under way."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = {pool.submit(work, item): item for item in items}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        except KeyboardInterrupt:
            processes.stop_all()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

"""Arranging the worker's heap so that it is cheap to fork. Nothing here changes what a case sees.

A child spends more time copying the pages that it writes to, and the tables of those that it does
not, than most cases spend in the libraries.
"""

from __future__ import annotations

import contextlib
import ctypes
from typing import Any, Callable

_MADV_COLLAPSE = 25  # Linux 6.1; an older kernel refuses it, and is only slower
_HUGE_PAGE = 2 << 20
_PYTHON_SIZES = range(512, 0, -16)
_C_SIZES = (4000, 1000, 500, 240, 104, 56, 24)
_MOST_BYTES_PER_SIZE = 8 << 20


def prepare_for_forks() -> None:
    c = ctypes.CDLL(None)
    # Blocks in a row show that an allocator has left the gaps: most of a pool, for Python's.
    for size in _PYTHON_SIZES:
        _fill_gaps(_sized(ctypes.PyDLL(None).PyObject_Malloc, 1), size, row=3000)
    for size in _C_SIZES:
        _fill_gaps(_sized(c.malloc, 1), size, row=100_000)
    _use_huge_pages(_sized(c.madvise, 3))


def _sized(function: Any, arguments: int) -> Any:
    function.argtypes, function.restype = [ctypes.c_size_t] * arguments, ctypes.c_size_t
    return function


def _fill_gaps(allocate: Callable[[int], int], size: int, row: int) -> None:
    """Take the free blocks that importing left all over the heap, and keep them.

    Each would make a child copy a whole page for one new object.
    """
    last = adjacent = 0
    for _ in range(_MOST_BYTES_PER_SIZE // size):
        block = allocate(size)
        adjacent = adjacent + size if 0 < block - last <= size + 24 else 0
        last = block
        if adjacent > row:
            return


def _use_huge_pages(advise: Callable[[int, int, int], int]) -> None:
    """A huge page takes one entry in place of 512, and a write still copies only a small one."""
    with contextlib.suppress(OSError), open("/proc/self/maps") as file:
        for fields in map(str.split, file.readlines()):
            if fields[1] == "rw-p" and fields[5:] in ([], ["[heap]"]):
                start, end = (int(address, 16) for address in fields[0].split("-"))
                for page in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
                    advise(page, _HUGE_PAGE, _MADV_COLLAPSE)

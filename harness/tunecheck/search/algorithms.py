"""The searches, as pure functions. A state of None means that a point could not be run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
StateOf = Callable[[int], Hashable | None]


def every_transition(count: int, state_of: StateOf) -> list[tuple[int, int]]:
    """Each pair of points that differ and have nothing between them that could be run."""
    known = [(i, state) for i in range(count) if (state := state_of(i)) is not None]
    return [(i, j) for (i, before), (j, after) in pairwise(known) if before != after]


def transitions(count: int, state_of: StateOf, seeds: Sequence[int] = ()) -> list[tuple[int, int]]:
    """Those pairs that a bisection from the two ends, and from any seeds, leads to."""
    state = cache(state_of)
    known = sorted({i for i in (0, *seeds, count - 1) if count and state(i) is not None})
    if not known:
        middle = _runnable_between(0, count - 1, state)
        if middle is None:
            return []
        known = [middle]
    for end in (0, count - 1):
        # Where an end cannot be run, go toward it until something differs or nothing is left.
        inner, outer = (max if end else min)(known), end
        while abs(inner - outer) > 1 and len({state(i) for i in known}) == 1:
            middle = (inner + outer) // 2
            if state(middle) is None:
                outer = middle
            else:
                inner = middle
                known = sorted([*known, middle])
    return [found for low, high in pairwise(known) for found in _split(low, high, state)]


def _split(low: int, high: int, state: StateOf) -> Iterator[tuple[int, int]]:
    if state(low) == state(high):
        return
    middle = _runnable_between(low, high, state)
    if middle is None:
        yield low, high
    else:
        yield from _split(low, middle, state)
        yield from _split(middle, high, state)


def _runnable_between(low: int, high: int, state: StateOf) -> int | None:
    return next((i for i in spread(low, high) if state(i) is not None), None)


def spread(low: int, high: int) -> Iterator[int]:
    """The middle, then the quarters, and so on, since like releases come in long rows."""
    gaps = deque([(low, high)])
    while gaps:
        low, high = gaps.popleft()
        if high - low > 1:
            middle = (low + high) // 2
            yield middle
            gaps += [(low, middle), (middle, high)]


def smallest_cause(
    changes: Sequence[T], suffices: Callable[[frozenset[T]], bool], suspects: Sequence[T] = ()
) -> list[T]:
    """Changes that suffice together, and of which none can be spared. All of them must suffice."""
    test = cache(suffices)
    for suspect in suspects:
        if test(frozenset([suspect])):
            return [suspect]
    needed, step = list(changes), len(changes)
    while len(needed) > 1:
        step = max(1, min(step, len(needed)) // 2)
        before = len(needed)
        for chunk in [needed[i : i + step] for i in range(0, len(needed), step)]:
            rest = [change for change in needed if change not in chunk]
            if rest and test(frozenset(rest)):
                needed = rest
        if step == 1 and len(needed) == before:
            break
    return needed

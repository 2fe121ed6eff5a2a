from __future__ import annotations

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

from fixtures.checks import expect_different, require
from fixtures.ranks import on_two_ranks


def compare_seeds(own_generator: bool) -> None:
    def orders(rank: int) -> list[list[int]]:
        accelerator, found = Accelerator(cpu=True), []
        for seed in (1, 2, 1):
            torch.manual_seed(seed)
            generator = torch.Generator().manual_seed(seed) if own_generator else None
            loader = DataLoader(list(range(24)), batch_size=2, shuffle=True, generator=generator)
            found.append(torch.cat(list(accelerator.prepare(loader))).tolist())
        return found

    (first, second, first_again), _ = on_two_ranks(orders)
    require(len(first) == 12, "half an epoch on each rank")
    require(first == first_again, "the same order from the same seed")
    expect_different("another seed gives another order", first, second)


def reproduce() -> None:
    compare_seeds(own_generator=False)


def control() -> None:
    compare_seeds(own_generator=True)

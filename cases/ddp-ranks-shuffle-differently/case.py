from __future__ import annotations

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

from fixtures.checks import expect, require
from fixtures.ranks import on_two_ranks


def one_epoch(seeds: tuple[int, int]) -> None:
    def rows_read(rank: int) -> list[int]:
        accelerator = Accelerator(cpu=True)
        torch.manual_seed(seeds[rank])
        loader = accelerator.prepare(DataLoader(list(range(40)), batch_size=2, shuffle=True))
        return torch.cat(list(loader)).tolist()

    first, second = on_two_ranks(rows_read)
    require(len(first) == len(second) == 20, "half an epoch on each rank")
    require(first != sorted(first), "a shuffled order")
    covered = len({*first, *second})
    expect("the ranks cover every row", covered == 40, f"one epoch covered {covered} of 40 rows")


def reproduce() -> None:
    one_epoch(seeds=(100, 101))


def control() -> None:
    one_epoch(seeds=(100, 100))

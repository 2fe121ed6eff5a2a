from __future__ import annotations

from itertools import islice
from typing import Any, Callable

import accelerate.utils
import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

from fixtures.checks import expect_equal, require


def seedable_accelerator() -> Any:
    config = getattr(accelerate.utils, "DataLoaderConfiguration", None)  # new in accelerate 0.28
    if config:
        return Accelerator(cpu=True, dataloader_config=config(use_seedable_sampler=True))
    return Accelerator(cpu=True, use_seedable_sampler=True)


def resume_second_epoch(skip: Callable[[Any, Any], Any]) -> None:
    def start(epoch: int) -> tuple[Any, Any]:
        torch.manual_seed(3)
        accelerator = seedable_accelerator()
        loader = accelerator.prepare(DataLoader(list(range(16)), batch_size=2, shuffle=True))
        loader.set_epoch(epoch)
        return accelerator, loader

    first, second = (torch.cat(list(start(epoch)[1])).tolist() for epoch in (0, 1))
    require(first[8:] != second[8:], "another order in each epoch")
    rest = torch.cat(list(skip(*start(epoch=1))))
    expect_equal("the epoch continues in its own order", rest, second[8:])


def reproduce() -> None:
    resume_second_epoch(lambda accelerator, loader: accelerator.skip_first_batches(loader, 4))


def control() -> None:
    resume_second_epoch(lambda accelerator, loader: islice(loader, 4, None))

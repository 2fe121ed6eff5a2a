from __future__ import annotations

import tempfile
from typing import Any

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

from fixtures.checks import expect, require


def start(own_generator: bool) -> tuple[Any, Any]:
    torch.manual_seed(3)
    accelerator = Accelerator(cpu=True)
    generator = torch.Generator().manual_seed(3) if own_generator else None
    loader = DataLoader(list(range(32)), batch_size=2, shuffle=True, generator=generator)
    return accelerator, accelerator.prepare(torch.nn.Linear(1, 1), loader)[1]


def interrupt_and_resume(own_generator: bool) -> None:
    checkpoint, seen = tempfile.mkdtemp(), []
    accelerator, loader = start(own_generator)
    for step, batch in enumerate(loader, 1):
        seen += batch.tolist()
        if step == 8:
            accelerator.save_state(checkpoint)
            break

    accelerator, loader = start(own_generator)
    accelerator.load_state(checkpoint)
    for batch in accelerator.skip_first_batches(loader, 8):
        seen += batch.tolist()
    require(len(seen) == 32 and seen != sorted(seen), "one shuffled epoch in all")
    covered = len(set(seen))
    expect("the resumed epoch covers every row", covered == 32, f"it covered {covered} of 32")


def reproduce() -> None:
    interrupt_and_resume(own_generator=False)


def control() -> None:
    interrupt_and_resume(own_generator=True)

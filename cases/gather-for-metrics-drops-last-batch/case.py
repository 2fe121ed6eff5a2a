from __future__ import annotations

from accelerate import Accelerator
from torch.utils.data import DataLoader

from fixtures.checks import expect_equal, require
from fixtures.ranks import on_two_ranks


def evaluate(rows: int) -> None:
    def gathered(rank: int) -> list[int]:
        accelerator = Accelerator(cpu=True)
        loader = accelerator.prepare(DataLoader(list(range(rows)), batch_size=4))
        require(len(loader) == 2, "two batches on each rank")
        return [row for batch in loader for row in accelerator.gather_for_metrics(batch).tolist()]

    seen, _ = on_two_ranks(gathered)
    expect_equal("every row is gathered once", sorted(seen), list(range(rows)))


def reproduce() -> None:
    evaluate(rows=16)


def control() -> None:
    evaluate(rows=14)

from typing import Any

from datasets import IterableDataset
from torch.utils.data import DataLoader

from fixtures.checks import expect_different, require


def numbered_rows() -> Any:
    yield from ({"n": n} for n in range(16))


def two_epochs(persistent_workers: bool) -> None:
    stream = (
        IterableDataset.from_generator(numbered_rows)
        .shuffle(seed=7, buffer_size=8)
        .with_format("torch")
    )
    loader = DataLoader(
        stream,
        batch_size=None,
        collate_fn=lambda row: int(row["n"]),
        num_workers=1,
        persistent_workers=persistent_workers,
    )
    orders = []
    for epoch in (0, 1):
        stream.set_epoch(epoch)
        orders.append(list(loader))
        require(sorted(orders[-1]) == list(range(16)), "every row in each epoch")
    expect_different("each epoch has its own order", *orders)


def reproduce() -> None:
    two_epochs(persistent_workers=True)


def control() -> None:
    two_epochs(persistent_workers=False)

from typing import Any

from datasets import Dataset
from torch.utils.data import DataLoader, get_worker_info

from fixtures.checks import expect_equal
from fixtures.files import expect_each_row_once


def eight_shards() -> Any:
    return Dataset.from_dict({"n": list(range(16))}).to_iterable_dataset(num_shards=8)


def read_with_two_workers(stream: Any) -> None:
    def tagged(row: Any) -> Any:
        return get_worker_info().id, row["n"]

    workers, rows = zip(*DataLoader(stream, batch_size=None, num_workers=2, collate_fn=tagged))
    expect_each_row_once(list(rows), 16)
    expect_equal("each worker gets half of the rows", [workers.count(0), workers.count(1)], [8, 8])


def reproduce() -> None:
    read_with_two_workers(eight_shards().shuffle(seed=0, buffer_size=4))


def control() -> None:
    read_with_two_workers(eight_shards())

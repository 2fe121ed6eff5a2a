from datasets.distributed import split_dataset_by_node

from fixtures.checks import expect_equal
from fixtures.files import expect_each_row_once, numbered_parquet, parquet_stream


def split_in_two(*files: range) -> None:
    stream = parquet_stream(*map(numbered_parquet, files))
    parts = [split_dataset_by_node(stream, rank=rank, world_size=2) for rank in (0, 1)]
    for format_type in (None, "numpy"):
        first, second = ([int(row["n"]) for row in part.with_format(format_type)] for part in parts)
        expect_each_row_once(first + second, 20)
        expect_equal("each rank gets half of the rows", [len(first), len(second)], [10, 10])


def reproduce() -> None:
    split_in_two(range(20))


def control() -> None:
    split_in_two(range(10), range(10, 20))

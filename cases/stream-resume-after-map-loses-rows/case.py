from typing import Any

from fixtures.files import (
    expect_each_row_once,
    numbered_parquet,
    parquet_stream,
    read_in_stages,
    read_with_skip,
)


def mapped(path: str) -> Any:
    stream = parquet_stream(path)
    return stream.map(lambda row: row, features=stream.features)


def reproduce() -> None:
    path = numbered_parquet(range(20))
    expect_each_row_once(read_in_stages([mapped(path), mapped(path)], rows_each=3), 20)


def control() -> None:
    path = numbered_parquet(range(20))
    expect_each_row_once(read_with_skip(mapped(path), mapped(path), rows_first=3), 20)

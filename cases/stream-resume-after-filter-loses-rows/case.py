from typing import Any

from fixtures.files import (
    expect_each_row_once,
    numbered_parquet,
    parquet_stream,
    read_in_stages,
    read_with_skip,
)


def filtered(path: str) -> Any:
    return parquet_stream(path).filter(lambda row: row["n"] >= 0)


def reproduce() -> None:
    path = numbered_parquet(range(20))
    expect_each_row_once(read_in_stages([filtered(path), filtered(path)], rows_each=3), 20)


def control() -> None:
    path = numbered_parquet(range(20))
    expect_each_row_once(read_with_skip(filtered(path), filtered(path), rows_first=3), 20)

from fixtures.files import (
    expect_each_row_once,
    numbered_parquet,
    parquet_stream,
    read_in_stages,
    read_with_skip,
)


def reproduce() -> None:
    path = numbered_parquet(range(20))
    expect_each_row_once(
        read_in_stages([parquet_stream(path), parquet_stream(path)], rows_each=3), 20
    )


def control() -> None:
    path = numbered_parquet(range(20))
    expect_each_row_once(
        read_with_skip(parquet_stream(path), parquet_stream(path), rows_first=3), 20
    )

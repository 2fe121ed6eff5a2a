from fixtures.files import expect_each_row_once, numbered_parquet, parquet_stream, read_in_stages


def read(resumes: int) -> None:
    path = numbered_parquet(range(20))
    streams = [parquet_stream(path) for _ in range(resumes + 1)]
    expect_each_row_once(read_in_stages(streams, rows_each=3), 20)


def reproduce() -> None:
    read(resumes=2)


def control() -> None:
    read(resumes=1)

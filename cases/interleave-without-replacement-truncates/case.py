from datasets import Dataset, interleave_datasets

from fixtures.files import expect_each_row_once


def mix(*sources: range) -> None:
    mixture = interleave_datasets(
        [Dataset.from_dict({"n": list(source)}) for source in sources],
        stopping_strategy="all_exhausted_without_replacement",
    )
    expect_each_row_once(list(mixture["n"]), 10)


def reproduce() -> None:
    mix(range(2), range(2, 10))


def control() -> None:
    mix(range(5), range(5, 10))

from typing import Any

from datasets import Dataset

from fixtures.checks import expect_equal


def training_split() -> Any:
    return Dataset.from_dict({"n": list(range(20))}).train_test_split(0.5, seed=0)["train"]


def keep_odd(split: Any) -> None:
    kept = split.filter(lambda row: row["n"] % 2 == 1)
    expect_equal("the matching rows are kept", list(kept["n"]), [n for n in split["n"] if n % 2])


def reproduce() -> None:
    keep_odd(training_split())


def control() -> None:
    keep_odd(training_split().flatten_indices())

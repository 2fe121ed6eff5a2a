import numpy
from datasets import Dataset

from fixtures.checks import expect_equal

COLUMNS = {"input_ids": [[7, 8], [9, 10]], "label": [0, 1]}


def reproduce() -> None:
    row = Dataset.from_dict(COLUMNS).with_format("numpy")[0]
    expect_equal("the row is read", row["input_ids"], [7, 8])


def control() -> None:
    row = Dataset.from_dict(COLUMNS)[0]
    expect_equal("the row is read", numpy.asarray(row["input_ids"]), [7, 8])

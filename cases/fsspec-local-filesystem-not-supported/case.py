import pandas
from datasets import Dataset, load_dataset

from fixtures.checks import expect_equal
from fixtures.files import jsonl_file

ROWS = [{"text": "first"}, {"text": "second"}]


def reproduce() -> None:
    dataset = load_dataset("json", data_files=jsonl_file(ROWS), split="train")
    expect_equal("the rows load", list(dataset), ROWS)


def control() -> None:
    dataset = Dataset.from_pandas(
        pandas.read_json(jsonl_file(ROWS), lines=True), preserve_index=False
    )
    expect_equal("the rows load", list(dataset), ROWS)

import os

from datasets import load_dataset, load_dataset_builder

from fixtures.checks import expect_equal
from fixtures.files import jsonl_file

ROWS = [{"text": "first"}, {"text": "second"}]


def reproduce() -> None:
    dataset = load_dataset(os.path.dirname(jsonl_file(ROWS)), split="train")
    expect_equal("the rows load", list(dataset), ROWS)


def control() -> None:
    # It stops short of reading the rows, which these versions refuse for another reason.
    builder = load_dataset_builder("json", data_files=jsonl_file(ROWS))
    expect_equal("the named file is found", len(builder.config.data_files["train"]), 1)

import json

from datasets import load_dataset

from fixtures.checks import expect_equal
from fixtures.files import jsonl_file


def load(weather: object, price: object) -> None:
    rows = [
        {"tool_calls": [{"name": "weather", "arguments": weather}]},
        {"tool_calls": [{"name": "price", "arguments": price}]},
    ]
    dataset = load_dataset("json", data_files=jsonl_file(rows), split="train")
    expect_equal("the calls load as written", list(dataset), rows)


def reproduce() -> None:
    load({"city": "Oslo"}, {"ticker": "ABC"})


def control() -> None:
    load(json.dumps({"city": "Oslo"}), json.dumps({"ticker": "ABC"}))

import io
import json

from datasets import Dataset

from fixtures.checks import expect, require


def export(labels: list) -> None:
    dataset = Dataset.from_dict({"label": labels})
    require(dataset.features["label"].dtype == "int64", "a column of integers")
    file = io.BytesIO()
    dataset.to_json(file)
    written = [json.loads(line)["label"] for line in file.getvalue().splitlines()]
    require(written == labels, "every label to be written with its value")
    # 1.0 == 1, so only the type shows the fault.
    expect(
        "the labels are written as integers",
        not any(isinstance(label, float) for label in written),
        f"{labels} was written as {written}",
    )


def reproduce() -> None:
    export([2, 0, None, 1])


def control() -> None:
    export([2, 0, -1, 1])

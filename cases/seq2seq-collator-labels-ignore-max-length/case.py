from typing import Any

from transformers import DataCollatorForSeq2Seq

from fixtures.checks import expect_equal
from fixtures.vocabulary import tiny_tokenizer


def collate(**padding: Any) -> None:
    rows = [{"input_ids": ids, "labels": list(ids)} for ids in ([7, 8], [9, 10, 11])]
    batch = DataCollatorForSeq2Seq(tiny_tokenizer(), **padding)(rows)
    shapes = [list(batch[name].shape) for name in ("labels", "input_ids")]
    expect_equal("labels are padded as wide as input_ids", *shapes)


def reproduce() -> None:
    collate(padding="max_length", max_length=8)


def control() -> None:
    collate(padding="longest")

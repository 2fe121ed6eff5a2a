from typing import Any

from transformers import DataCollatorForSeq2Seq, DataCollatorWithPadding

from fixtures.checks import expect_equal
from fixtures.data import IGNORED
from fixtures.vocabulary import tiny_tokenizer


def collate(collator: Any) -> None:
    rows = [{"input_ids": ids, "labels": list(ids)} for ids in ([7, 8], [9, 10, 11])]
    expect_equal("labels are padded", collator(rows)["labels"], [[7, 8, IGNORED], [9, 10, 11]])


def reproduce() -> None:
    collate(DataCollatorWithPadding(tiny_tokenizer()))


def control() -> None:
    collate(DataCollatorForSeq2Seq(tiny_tokenizer()))

from typing import Any

from fixtures.checks import expect_equal
from fixtures.vocabulary import tiny_tokenizer


def pad(tokenizer: Any) -> None:
    batch = tokenizer(["w7", "w8 w9"], padding=True)
    expect_equal("the batch is padded", batch["attention_mask"], [[1, 0], [1, 1]])


def reproduce() -> None:
    pad(tiny_tokenizer(pad_token=None))


def control() -> None:
    tokenizer = tiny_tokenizer(pad_token=None)
    tokenizer.pad_token = tokenizer.unk_token
    pad(tokenizer)

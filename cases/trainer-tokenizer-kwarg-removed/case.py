from typing import Any

from transformers import Trainer, TrainingArguments

from fixtures.bridges import arguments, spelled_for
from fixtures.checks import expect_equal
from fixtures.plain_model import Bigram
from fixtures.vocabulary import PAD, tiny_tokenizer


def build(**keyword: Any) -> None:
    trainer = Trainer(model=Bigram(), args=arguments(TrainingArguments), **keyword)
    batch = trainer.data_collator([{"input_ids": [7]}, {"input_ids": [8, 9]}])
    expect_equal("the tokenizer pads batches", batch["input_ids"], [[7, PAD], [8, 9]])


def reproduce() -> None:
    build(tokenizer=tiny_tokenizer())


def control() -> None:
    build(**spelled_for(Trainer, {"processing_class": tiny_tokenizer()}))

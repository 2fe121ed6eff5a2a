from transformers import Trainer, TrainingArguments

from fixtures.bridges import arguments, spelled_for
from fixtures.checks import expect_equal
from fixtures.models import tiny_gpt2
from fixtures.sft import sft_trainer
from fixtures.vocabulary import tiny_tokenizer, words


def reproduce() -> None:
    trainer = sft_trainer(tiny_gpt2(), tiny_tokenizer(), [{"text": words(8)}], max_length=8)
    expect_equal("the trainer is built", len(trainer.train_dataset), 1)


def control() -> None:
    Trainer(
        model=tiny_gpt2(),
        args=arguments(TrainingArguments),
        **spelled_for(Trainer, {"processing_class": tiny_tokenizer()}),
    )

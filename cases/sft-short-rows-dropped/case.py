from fixtures.checks import expect_equal
from fixtures.models import tiny_gpt2
from fixtures.sft import sft_trainer
from fixtures.vocabulary import tiny_tokenizer, words

SHORT, LONG = {"text": words(3)}, {"text": words(20)}


def keeps_all(rows: list) -> None:
    trainer = sft_trainer(tiny_gpt2(), tiny_tokenizer(), rows, max_length=16)
    expect_equal("short rows are kept", len(trainer.train_dataset), len(rows))


def reproduce() -> None:
    # Rows are tokenized 1,000 at a time, and the first thousand hold no long one.
    keeps_all([SHORT] * 1000 + [LONG])


def control() -> None:
    keeps_all([LONG, LONG])

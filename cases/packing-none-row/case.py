from fixtures.checks import expect
from fixtures.models import tiny_gpt2
from fixtures.sft import sft_trainer
from fixtures.training import update_of
from fixtures.vocabulary import tiny_tokenizer, words

ROWS = [{"text": words(20)}, {"text": None}, {"text": words(20, start=30)}]


def fine_tune(rows: list) -> None:
    trainer = sft_trainer(
        tiny_gpt2(), tiny_tokenizer(), rows, packing=True, max_length=32, max_steps=1
    )
    expect("the rows with text train", update_of(trainer).norm() > 0, "the weights did not move")


def reproduce() -> None:
    fine_tune(ROWS)


def control() -> None:
    fine_tune([row for row in ROWS if row["text"] is not None])

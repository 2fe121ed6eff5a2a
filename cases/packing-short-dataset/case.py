from fixtures.checks import expect
from fixtures.models import tiny_gpt2
from fixtures.sft import sft_trainer
from fixtures.training import update_of
from fixtures.vocabulary import tiny_tokenizer, words


def fine_tune(block: int) -> None:
    rows = [{"text": words(30)}]
    trainer = sft_trainer(tiny_gpt2(), tiny_tokenizer(), rows, packing=True, max_length=block)
    expect("the text trains", update_of(trainer).norm() > 0, "the weights did not move")


def reproduce() -> None:
    fine_tune(block=32)


def control() -> None:
    fine_tune(block=16)

from fixtures.checks import expect
from fixtures.models import tiny_llama
from fixtures.preferences import dpo_trainer, preference
from fixtures.training import update_of
from fixtures.vocabulary import tiny_tokenizer


def fine_tune(logging: str) -> None:
    trainer = dpo_trainer(tiny_llama(), tiny_tokenizer(), [preference()], logging_strategy=logging)
    expect("DPO trains", update_of(trainer).norm() > 0, "the weights did not move")


def reproduce() -> None:
    fine_tune(logging="steps")


def control() -> None:
    fine_tune(logging="no")

from typing import Any

from fixtures.checks import expect
from fixtures.models import tiny_llama
from fixtures.preferences import dpo_trainer, preference
from fixtures.training import update_of
from fixtures.vocabulary import tiny_tokenizer


def fine_tune(tokenizer: Any) -> None:
    trainer = dpo_trainer(tiny_llama(), tokenizer, [preference()])
    expect("DPO trains", update_of(trainer).norm() > 0, "the weights did not move")


def reproduce() -> None:
    fine_tune(tiny_tokenizer(bos_token=None))


def control() -> None:
    fine_tune(tiny_tokenizer())

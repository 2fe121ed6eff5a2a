from typing import Any

from fixtures.checks import expect_close, require
from fixtures.grpo import grpo_trainer, writing_words
from fixtures.models import reloaded, tiny_llama
from fixtures.training import UNCLIPPED, plain_sgd, update_of


def update(loss: str, window: int, sampled: list) -> Any:
    model = writing_words(reloaded(tiny_llama()))
    trainer = grpo_trainer(
        model,
        ["w7 w8", "w9 w10"],
        sampled,
        loss_type=loss,
        steps_per_generation=window,
        optimizers=plain_sgd(model),
        **UNCLIPPED,
    )
    return update_of(trainer)


def compare(window: int) -> None:
    ours, theirs = [], []
    dapo, grpo = update("dapo", window, ours), update("grpo", window, theirs)
    require(ours == theirs, "both runs to sample the same completions")
    # The two losses differ only in how they weigh completions of unequal length.
    expect_close("dapo equals grpo on completions of one length", dapo, grpo)


def reproduce() -> None:
    compare(window=2)


def control() -> None:
    compare(window=1)

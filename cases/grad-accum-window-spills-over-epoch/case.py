from typing import Any

from transformers import TrainerCallback

from fixtures.checks import expect, require
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer
from fixtures.updates import accumulating


def two_steps(count: int) -> None:
    model, sizes = Bigram(), []

    class CountRows(TrainerCallback):
        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            sizes.append(len(model.seen) - sum(sizes))

    trainer = sgd_trainer(model, token_rows([11] * count), max_steps=2, **accumulating(2))
    trainer.add_callback(CountRows())
    trainer.train()
    require(len(sizes) == 2 and all(sizes), "two steps that take rows")
    expect("no step takes extra batches", max(sizes) <= 2, f"steps of 2 batches took {sizes}")


def reproduce() -> None:
    two_steps(count=3)


def control() -> None:
    two_steps(count=4)

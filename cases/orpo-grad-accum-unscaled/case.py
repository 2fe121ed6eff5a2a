from typing import Any

from fixtures.checks import expect_close
from fixtures.models import tiny_llama
from fixtures.preferences import preference
from fixtures.training import UNCLIPPED, plain_sgd, update_of
from fixtures.trl_trainers import trl_trainer
from fixtures.vocabulary import tiny_tokenizer

try:
    from trl.experimental.orpo import ORPOConfig, ORPOTrainer
except ImportError:  # before trl 0.26
    from trl import ORPOConfig, ORPOTrainer


def update(batch: int, accumulation: int) -> Any:
    model = tiny_llama()
    trainer = trl_trainer(
        ORPOTrainer,
        ORPOConfig,
        model,
        tiny_tokenizer(),
        [preference()] * 2,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=accumulation,
        max_steps=1,
        optimizers=plain_sgd(model),
        **UNCLIPPED,
    )
    return update_of(trainer)


def reproduce() -> None:
    expect_close("accumulation leaves the ORPO update as it is", update(1, 2), update(2, 1))


def control() -> None:
    # The rows are alike, so one of them gives the same mean gradient as both.
    expect_close("the ORPO loss is a mean over rows", update(1, 1), update(2, 1))

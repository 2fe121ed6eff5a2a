from typing import Any

from fixtures.checks import expect_close, require
from fixtures.grpo import grpo_trainer, writing_words
from fixtures.models import reloaded, tiny_llama
from fixtures.training import UNCLIPPED, plain_sgd, update_of


def update(loss: str, masked: bool, sampled: list) -> Any:
    model = writing_words(reloaded(tiny_llama()), eos_bias=3.0)
    trainer = grpo_trainer(
        model,
        ["w7 w8"],
        sampled,
        loss_type=loss,
        mask_truncated_completions=masked,
        num_generations=12,
        per_device_train_batch_size=12,
        optimizers=plain_sgd(model),
        **UNCLIPPED,
    )
    moved = update_of(trainer)
    truncated = float(trainer.state.log_history[0]["completions/clipped_ratio"])
    require(0 < truncated < 1, "some completions to end and some to be cut off")
    return moved


def compare(masked: bool) -> None:
    ours, theirs = [], []
    dapo, bnpo = update("dapo", masked, ours), update("bnpo", masked, theirs)
    require(ours == theirs, "both runs to sample the same completions")
    # With one batch to a step, both losses are the mean over the tokens that count.
    expect_close("dapo equals bnpo on a single batch", dapo, bnpo)


def reproduce() -> None:
    compare(masked=True)


def control() -> None:
    compare(masked=False)

from typing import Any

from fixtures.checks import expect_close, require
from fixtures.grpo import grpo_trainer, writing_words
from fixtures.models import reloaded, tiny_llama
from fixtures.training import UNCLIPPED, plain_sgd


def update(sampled: list, head: float = 1.0, norm: float = 1.0, temperature: float = 1.0) -> Any:
    """How the embeddings move. The policy depends only on head * norm / temperature."""
    model = writing_words(reloaded(tiny_llama()))
    model.lm_head.weight.data *= head
    model.model.norm.weight.data *= norm
    before = model.get_input_embeddings().weight.detach().clone()
    grpo_trainer(
        model, ["w7 w8"], sampled, temperature=temperature, optimizers=plain_sgd(model), **UNCLIPPED
    ).train()
    return model.get_input_embeddings().weight - before


def same_policy_as_plain(**scales: float) -> None:
    ours, theirs = [], []
    scaled, plain = update(ours, **scales), update(theirs)
    require(ours == theirs, "both runs to sample the same completions")
    expect_close("one policy gives one GRPO update", scaled, plain)


def reproduce() -> None:
    same_policy_as_plain(head=2.0, temperature=2.0)


def control() -> None:
    same_policy_as_plain(head=2.0, norm=0.5)

from typing import Any

import torch

from fixtures.checks import expect_close
from fixtures.models import logits, nudged, reloaded, tiny_gpt2


def with_its_own_head() -> Any:
    """What merging an adapter leaves when lm_head is among its modules_to_save."""
    model = tiny_gpt2(tie_word_embeddings=True)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    return nudged(model)


def save_and_load(model: Any) -> None:
    want = logits(model)
    expect_close("a separately trained head is reloaded", logits(reloaded(model)), want)


def reproduce() -> None:
    save_and_load(with_its_own_head())


def control() -> None:
    model = with_its_own_head()
    model.config.tie_word_embeddings = False
    save_and_load(model)

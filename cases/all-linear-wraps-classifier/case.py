from __future__ import annotations

from transformers import LlamaForSequenceClassification

from fixtures.adapters import expect_same_after_reload, tuned_lora
from fixtures.models import tiny_llama


def train_and_reload(targets: str | list[str]) -> None:
    base = tiny_llama(LlamaForSequenceClassification)
    model = tuned_lora(base, task_type="SEQ_CLS", target_modules=targets)
    fresh = tiny_llama(LlamaForSequenceClassification)
    # A language model's checkpoint has no such head, so each load draws a new one.
    fresh.score.reset_parameters()
    expect_same_after_reload(model, fresh)


def reproduce() -> None:
    train_and_reload("all-linear")


def control() -> None:
    train_and_reload([f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")])

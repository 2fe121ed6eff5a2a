from typing import Any

from peft import PeftModel

from fixtures.adapters import tuned_lora
from fixtures.checks import expect, require
from fixtures.models import logits, saved, tiny_llama


def trainable(model: Any) -> int:
    return sum(p.numel() for p in model.parameters() if p.requires_grad)


def use_frozen_adapter(disable: bool) -> None:
    folder = saved(tuned_lora(tiny_llama()))
    model = PeftModel.from_pretrained(tiny_llama(), folder, is_trainable=False)
    require(not trainable(model), "an adapter that loads frozen")
    if disable:
        with model.disable_adapter():
            logits(model)
    logits(model)
    expect("the adapter stays frozen", not trainable(model), f"{trainable(model)} weights train")


def reproduce() -> None:
    use_frozen_adapter(disable=True)


def control() -> None:
    use_frozen_adapter(disable=False)

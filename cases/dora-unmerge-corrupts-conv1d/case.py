from typing import Any

from fixtures.adapters import expect_same_after_merge, tuned_lora
from fixtures.checks import expect_close
from fixtures.models import logits, tiny_gpt2


def dora_on_square_layer() -> Any:
    return tuned_lora(
        tiny_gpt2(), target_modules=["attn.c_proj"], use_dora=True, fan_in_fan_out=True
    )


def reproduce() -> None:
    model = dora_on_square_layer()
    before = logits(model)
    model.merge_adapter()
    model.unmerge_adapter()
    expect_close("unmerging undoes the merge", logits(model), before)


def control() -> None:
    expect_same_after_merge(dora_on_square_layer())

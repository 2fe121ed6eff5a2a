from fixtures.adapters import lora_config, tuned_lora, value_update
from fixtures.checks import expect_close
from fixtures.models import tiny_llama


def combine(lora_alpha: int) -> None:
    model = tuned_lora(tiny_llama(), r=4, lora_alpha=lora_alpha)
    source = value_update(model, "default")
    # With one adapter peft skips the SVD. With an idle second one, the SVD loses nothing.
    model.add_adapter("idle", lora_config(r=4, lora_alpha=lora_alpha))
    model.add_weighted_adapter(["default", "idle"], [1.0, 0.0], "sum", combination_type="svd")
    expect_close("the result is the weighted sum", value_update(model, "sum"), source)


def reproduce() -> None:
    combine(lora_alpha=8)


def control() -> None:
    combine(lora_alpha=4)

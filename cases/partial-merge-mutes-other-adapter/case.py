from peft import get_peft_model

from fixtures.adapters import lora_config, tuned
from fixtures.checks import expect_close
from fixtures.models import logits, tiny_llama


def merge(names: list) -> None:
    model = get_peft_model(tiny_llama(), lora_config(), adapter_name="first")
    model.add_adapter("second", lora_config())
    model.base_model.set_adapter(["first", "second"])
    both = logits(tuned(model))
    model.merge_adapter(adapter_names=names)
    expect_close("both active adapters still apply", logits(model), both)


def reproduce() -> None:
    merge(["first"])


def control() -> None:
    merge(["first", "second"])

from typing import Any

from peft import LoraConfig, get_peft_model

from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.models import tiny_gpt2
from fixtures.resuming import unbroken_and_resumed


def lora_model(*frozen_adapters: str) -> Any:
    def lora() -> Any:
        return LoraConfig(r=2, target_modules=["c_attn"], lora_dropout=0.0, fan_in_fan_out=True)

    model = get_peft_model(tiny_gpt2(), lora())
    for name in frozen_adapters:
        model.add_adapter(name, lora())
    for name, parameter in model.named_parameters():
        parameter.requires_grad = ".default." in name
    return model


def learned(model: Any) -> list:
    return [value for name, value in model.named_parameters() if "lora_B.default" in name]


def resume(*frozen_adapters: str) -> None:
    unbroken, resumed = unbroken_and_resumed(
        lambda: lora_model(*frozen_adapters), token_rows([11]) * 4, step=1
    )
    expect_close("the trained adapter is restored", learned(resumed), learned(unbroken))


def reproduce() -> None:
    resume("ref")  # as trl adds for a reference policy


def control() -> None:
    resume()

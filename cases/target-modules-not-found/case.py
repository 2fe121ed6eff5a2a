from peft import get_peft_model

from fixtures.adapters import lora_config, sgd_step
from fixtures.checks import expect
from fixtures.models import tiny_gpt2


def train(targets: list) -> None:
    model = get_peft_model(tiny_gpt2(), lora_config(target_modules=targets))
    expect("the adapter trains", sgd_step(model).norm() > 0, "the weights did not move")


def reproduce() -> None:
    train(["q_proj", "v_proj"])


def control() -> None:
    train(["c_attn"])

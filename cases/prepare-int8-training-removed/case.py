from typing import Any, Callable

from fixtures.checks import expect
from fixtures.models import tiny_gpt2


def prepare_with(prepare: Callable[[Any], Any]) -> None:
    trainable = [p for p in prepare(tiny_gpt2()).parameters() if p.requires_grad]
    expect("the base model is frozen", not trainable, f"{len(trainable)} tensors still train")


def reproduce() -> None:
    from peft import prepare_model_for_int8_training

    prepare_with(prepare_model_for_int8_training)


def control() -> None:
    from peft import prepare_model_for_kbit_training

    prepare_with(prepare_model_for_kbit_training)

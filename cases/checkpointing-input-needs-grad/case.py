from fixtures.adapters import gpt2_with_lora, sgd_step
from fixtures.checks import expect_close
from fixtures.models import tiny_gpt2


def train(inputs_need_grad: bool) -> None:
    without_checkpointing = sgd_step(gpt2_with_lora(tiny_gpt2()))
    model = gpt2_with_lora(tiny_gpt2())
    if inputs_need_grad:
        model.enable_input_require_grads()
    # After get_peft_model, which is where Trainer turns checkpointing on.
    if hasattr(model, "activation_checkpointing_enable"):
        model.activation_checkpointing_enable()
    else:
        model.gradient_checkpointing_enable()
    expect_close("checkpointing keeps the update", sgd_step(model), without_checkpointing)


def reproduce() -> None:
    train(inputs_need_grad=False)


def control() -> None:
    train(inputs_need_grad=True)

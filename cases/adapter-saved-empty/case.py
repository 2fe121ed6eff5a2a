from peft import get_peft_model_state_dict

from fixtures.adapters import expect_same_after_reload, tiny_opt, tuned_opt


def reproduce() -> None:
    model = tuned_opt(tiny_opt())
    # What alpaca-lora and its descendants do to keep checkpoints small.
    whole = model.state_dict
    model.state_dict = lambda *_, **__: get_peft_model_state_dict(model, whole())
    expect_same_after_reload(model, tiny_opt())


def control() -> None:
    expect_same_after_reload(tuned_opt(tiny_opt()), tiny_opt())

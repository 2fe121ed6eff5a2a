from peft import PrefixTuningConfig, PromptTuningConfig, get_peft_model

from fixtures.adapters import sgd_step
from fixtures.checks import expect
from fixtures.models import tiny_llama


def train(method: type) -> None:
    model = get_peft_model(tiny_llama(), method(task_type="CAUSAL_LM", num_virtual_tokens=4))
    update = sgd_step(model, use_cache=False)
    expect("the virtual tokens train", update.norm() > 0, "the weights did not move")


def reproduce() -> None:
    train(PrefixTuningConfig)


def control() -> None:
    train(PromptTuningConfig)

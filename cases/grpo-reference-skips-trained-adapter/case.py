from typing import Any

from peft import LoraConfig, get_peft_model

from fixtures.checks import expect
from fixtures.grpo import grpo_trainer
from fixtures.models import nudged, reloaded, tiny_llama


def with_adapter() -> Any:
    config = LoraConfig(r=2, target_modules=["v_proj"], task_type="CAUSAL_LM")
    return get_peft_model(reloaded(tiny_llama()), config)


def fine_tune(model: Any) -> None:
    trainer = grpo_trainer(model, ["w7 w8"], [], beta=0.1)
    trainer.train()
    kl = float(trainer.state.log_history[0]["kl"])
    expect("GRPO starts at its reference", abs(kl) < 1e-4, f"the first step's KL is {kl:.3g}")


def reproduce() -> None:
    fine_tune(nudged(with_adapter()))


def control() -> None:
    fine_tune(with_adapter())

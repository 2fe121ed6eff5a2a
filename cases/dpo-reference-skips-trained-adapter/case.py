from typing import Any

from peft import LoraConfig, get_peft_model

from fixtures.checks import expect
from fixtures.models import nudged, tiny_llama
from fixtures.preferences import dpo_trainer, preference
from fixtures.vocabulary import tiny_tokenizer


def with_adapter() -> Any:
    config = LoraConfig(r=2, target_modules=["v_proj"], task_type="CAUSAL_LM")
    return get_peft_model(tiny_llama(), config)


def fine_tune(model: Any) -> None:
    trainer = dpo_trainer(model, tiny_tokenizer(), [preference()], ref_model=None, beta=1.0)
    trainer.train()
    # A reward is the log-ratio of policy to reference. In the loss, two wrong ones can cancel.
    first = trainer.state.log_history[0]
    gap = max(abs(float(first["rewards/chosen"])), abs(float(first["rewards/rejected"])))
    expect(
        "DPO starts at its reference", gap < 1e-4, f"a reward of the first step is off by {gap:.3g}"
    )


def reproduce() -> None:
    fine_tune(nudged(with_adapter()))


def control() -> None:
    fine_tune(with_adapter())

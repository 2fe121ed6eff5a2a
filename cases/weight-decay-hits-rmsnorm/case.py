from typing import Any

from transformers import Qwen2Config, Qwen2ForCausalLM, Trainer, TrainingArguments

from fixtures.bridges import arguments
from fixtures.checks import expect, require
from fixtures.models import tiny_gpt2


def decayed(model: Any) -> list:
    trainer = Trainer(model=model, args=arguments(TrainingArguments, weight_decay=0.1))
    trainer.create_optimizer()
    groups = [group for group in trainer.optimizer.param_groups if group["weight_decay"]]
    chosen = {id(parameter) for group in groups for parameter in group["params"]}
    require(chosen, "some weights that decay")
    return [name for name, parameter in model.named_parameters() if id(parameter) in chosen]


def reproduce() -> None:
    config = Qwen2Config(
        vocab_size=8,
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        max_position_embeddings=8,
    )
    norms = [name for name in decayed(Qwen2ForCausalLM(config)) if "norm" in name]
    detail = f"weight decay applies to {norms}"
    expect("the layers' RMSNorms do not decay", not any("layers" in n for n in norms), detail)
    expect("the final RMSNorm does not decay", not norms, detail)


def control() -> None:
    norms = [name for name in decayed(tiny_gpt2()) if ".ln_" in name]
    expect("LayerNorms do not decay", not norms, f"weight decay applies to {norms}")

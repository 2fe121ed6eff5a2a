from typing import Any

from peft import LoraConfig, get_peft_model

from fixtures.checks import expect_equal
from fixtures.models import tiny_llama
from fixtures.sft import sft_trainer
from fixtures.vocabulary import tiny_tokenizer, words


def trainable(model: Any) -> int:
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)


def prepare(quantized: bool) -> None:
    base = tiny_llama()
    config = LoraConfig(
        r=2, lora_alpha=8, lora_dropout=0.0, target_modules=["v_proj"], task_type="CAUSAL_LM"
    )
    model = get_peft_model(base, config)
    # The mark that a bitsandbytes load leaves, which is how trl knows a quantized model.
    base.is_loaded_in_4bit = quantized
    before = trainable(model)
    trainer = sft_trainer(model, tiny_tokenizer(), [{"text": words(8)}], max_length=8)
    expect_equal("the adapter stays trainable", trainable(trainer.model), before)


def reproduce() -> None:
    prepare(quantized=True)


def control() -> None:
    prepare(quantized=False)

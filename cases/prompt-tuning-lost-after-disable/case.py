from typing import Any

import torch
from peft import PromptTuningConfig, get_peft_model

from fixtures.checks import expect_close, require
from fixtures.models import tiny_gpt2


def next_token_scores(model: Any) -> Any:
    ids = torch.tensor([[7, 8, 9]])
    output = model.eval().generate(
        input_ids=ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=1,
        output_scores=True,
        return_dict_in_generate=True,
    )
    return output.scores[0]


def generate_twice(disable_between: bool) -> None:
    base = tiny_gpt2()
    without_prompt = next_token_scores(base)
    model = get_peft_model(base, PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4))
    first = next_token_scores(model)
    require((first - without_prompt).norm() > 0.1, "a prompt that changes the output")
    if disable_between:
        with model.disable_adapter():
            pass
    expect_close("generate still uses the prompt", next_token_scores(model), first)


def reproduce() -> None:
    generate_twice(disable_between=True)


def control() -> None:
    generate_twice(disable_between=False)

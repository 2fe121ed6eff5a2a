from typing import Any

from fixtures.checks import expect, expect_equal
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import EOS, chat, chat_template, tiny_tokenizer


def prepare(prompt: Any, completion: Any) -> None:
    tokenizer = tiny_tokenizer(chat_template=chat_template())
    rows = [{"prompt": prompt, "completion": completion}]
    (targets,) = loss_targets(sft_trainer(tiny_gpt2(), tokenizer, rows))
    # The check of sft-prompt-unmasked-transformers5, a fault that would hide this one.
    expect("the prompt carries no loss", 12 not in targets, f"the loss is on {targets}")
    expect_equal("the assistant header carries no loss", targets, [20, EOS])


def reproduce() -> None:
    question, answer = chat("w10 w11 w12", "w20")
    prepare([question], [answer])


def control() -> None:
    prepare("<s> <user> w10 w11 w12 <sep> <assistant>", " w20 </s>")

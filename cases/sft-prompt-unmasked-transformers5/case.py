from typing import Any

from fixtures.checks import expect, require
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import chat, chat_template, tiny_tokenizer


def prepare(prompt: Any, completion: Any) -> None:
    tokenizer = tiny_tokenizer(chat_template=chat_template())
    rows = [{"prompt": prompt, "completion": completion}]
    (targets,) = loss_targets(sft_trainer(tiny_gpt2(), tokenizer, rows))
    require(20 in targets, "the reply to carry loss")
    expect(
        "the prompt carries no loss", not {10, 11, 12} & set(targets), f"the loss is on {targets}"
    )


def reproduce() -> None:
    question, answer = chat("w10 w11 w12", "w20")
    prepare([question], [answer])


def control() -> None:
    prepare("<s> <user> w10 w11 w12 <sep> <assistant>", " w20 </s>")

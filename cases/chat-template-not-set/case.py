from typing import Any

from fixtures.checks import expect
from fixtures.vocabulary import chat, chat_template, tiny_tokenizer


def render(tokenizer: Any) -> None:
    text = tokenizer.apply_chat_template(chat("w7", "w8"), tokenize=False)
    expect("the conversation is rendered", "w7" in text and "w8" in text, f"got {text!r}")


def reproduce() -> None:
    render(tiny_tokenizer())


def control() -> None:
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = chat_template()
    render(tokenizer)

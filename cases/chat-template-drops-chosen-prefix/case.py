from trl import apply_chat_template

from fixtures.checks import expect_equal
from fixtures.vocabulary import chat, chat_template, tiny_tokenizer

# As in reasoning models, the generation prompt opens a thought, here "w40".
TEMPLATE = chat_template() + "{% if add_generation_prompt %} w40{% endif %}"


def render(rejected: str) -> None:
    question, chosen = chat("w10", "w40 w20")
    row = {"prompt": [question], "chosen": [chosen], "rejected": chat("w10", rejected)[1:]}
    parts = apply_chat_template(row, tiny_tokenizer(chat_template=TEMPLATE))
    whole = "<s> <user> w10 <sep> <assistant> w40 w20 </s>"
    expect_equal("prompt and chosen make up the chat", parts["prompt"] + parts["chosen"], whole)


def reproduce() -> None:
    render(rejected="w30")


def control() -> None:
    render(rejected="w40 w30")

from fixtures.checks import expect_equal
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import EOS, chat, chat_template, tiny_tokenizer

# As in reasoning models, the generation prompt opens a thought, here "w40 w41".
TEMPLATE = chat_template() + "{% if add_generation_prompt %} w40 w41{% endif %}"


def prepare(reply: str) -> None:
    question, answer = chat("w10", reply)
    rows = [{"prompt": [question], "completion": [answer]}]
    (targets,) = loss_targets(
        sft_trainer(tiny_gpt2(), tiny_tokenizer(chat_template=TEMPLATE), rows)
    )
    expect_equal("the whole reply carries loss", targets[-4:], [20, 21, 22, EOS])


def reproduce() -> None:
    prepare("w20 w21 w22")


def control() -> None:
    prepare("w40 w41 w20 w21 w22")

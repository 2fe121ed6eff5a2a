from fixtures.checks import expect_equal
from fixtures.models import tiny_llama
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import EOS, chat, chat_template, tiny_tokenizer


def prepare(packing: bool) -> None:
    tokenizer = tiny_tokenizer(chat_template=chat_template(marks_replies=True))
    rows = [{"messages": chat("w10 w11", "w20")}] * 2
    trainer = sft_trainer(
        tiny_llama(), tokenizer, rows, packing=packing, assistant_only_loss=True, max_length=32
    )
    targets = [token for row in loss_targets(trainer) for token in row]
    expect_equal("only the assistant's turns carry loss", targets, [20, EOS] * 2)


def reproduce() -> None:
    prepare(packing=True)


def control() -> None:
    prepare(packing=False)

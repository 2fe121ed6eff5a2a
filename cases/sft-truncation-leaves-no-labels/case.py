from fixtures.checks import expect, require
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import EOS, chat, chat_template, tiny_tokenizer, words


def prepare(max_length: int) -> None:
    tokenizer = tiny_tokenizer(chat_template=chat_template(marks_replies=True))
    rows = [{"messages": chat(question, "w20")} for question in (words(1), words(30))]
    trainer = sft_trainer(
        tiny_gpt2(), tokenizer, rows, assistant_only_loss=True, max_length=max_length
    )
    targets = loss_targets(trainer)
    require([20, EOS] in targets, "the short chat to be trained on")
    expect("every row has a label", all(targets), f"the rows' targets are {targets}")


def reproduce() -> None:
    prepare(max_length=12)


def control() -> None:
    prepare(max_length=64)

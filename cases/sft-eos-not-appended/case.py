from fixtures.checks import expect_equal
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import EOS, tiny_tokenizer, words


def prepare(text: str) -> None:
    # trl before 0.4.7 drops short rows unless a long one is among them.
    rows = [{"text": text}, {"text": words(20)}]
    trainer = sft_trainer(tiny_gpt2(), tiny_tokenizer(), rows, max_length=16)
    expect_equal("a text ends in EOS", min(loss_targets(trainer), key=len), [8, 9, EOS])


def reproduce() -> None:
    prepare("w7 w8 w9")


def control() -> None:
    prepare("w7 w8 w9 </s>")

from fixtures.checks import expect_equal
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import EOS, tiny_tokenizer, words


def prepare(pad_token: str) -> None:
    # trl before 0.4.7 drops short rows unless a long one is among them.
    rows = [{"text": "w7 w8 w9 </s>"}, {"text": words(20)}]
    trainer = sft_trainer(tiny_gpt2(), tiny_tokenizer(pad_token=pad_token), rows, max_length=16)
    expect_equal("a real EOS keeps its label", min(loss_targets(trainer), key=len), [8, 9, EOS])


def reproduce() -> None:
    prepare(pad_token="</s>")


def control() -> None:
    prepare(pad_token="<pad>")

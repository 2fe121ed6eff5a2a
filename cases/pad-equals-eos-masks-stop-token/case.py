from transformers import DataCollatorForLanguageModeling

from fixtures.checks import expect_equal
from fixtures.data import IGNORED
from fixtures.vocabulary import EOS, tiny_tokenizer


def collate(pad_token: str) -> None:
    tokenizer = tiny_tokenizer(pad_token=pad_token)
    collator = DataCollatorForLanguageModeling(tokenizer, mlm=False)
    labels = collator([tokenizer("w7 </s>"), tokenizer("w8 w9 </s>")])["labels"]
    expect_equal("the end token keeps its label", labels, [[7, EOS, IGNORED], [8, 9, EOS]])


def reproduce() -> None:
    collate(pad_token="</s>")


def control() -> None:
    collate(pad_token="<pad>")

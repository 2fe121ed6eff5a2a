from trl import DataCollatorForCompletionOnlyLM

from fixtures.checks import expect_equal
from fixtures.data import IGNORED
from fixtures.vocabulary import tiny_tokenizer


def collate(opening_marker: str) -> None:
    tokenizer = tiny_tokenizer()
    collator = DataCollatorForCompletionOnlyLM(
        response_template="<assistant>", instruction_template="<user>", tokenizer=tokenizer
    )
    text = f"{opening_marker} w10 <assistant> w20 <user> w11 <assistant> w21"
    labels = collator([{"input_ids": tokenizer(text)["input_ids"]}])["labels"]
    expect_equal("only the replies of a long chat carry loss", labels[labels != IGNORED], [20, 21])


def reproduce() -> None:
    # Many tokenizers give a marker other ids at the start of a text. w40 is that spelling.
    collate(opening_marker="w40")


def control() -> None:
    collate(opening_marker="<user>")

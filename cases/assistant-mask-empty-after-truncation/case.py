from fixtures.checks import expect_equal
from fixtures.vocabulary import chat, chat_template, tiny_tokenizer


def mask(max_length: int) -> list:
    # <s> <user> w7 <sep> <assistant> w8 w9 w10 </s>
    return tiny_tokenizer().apply_chat_template(
        chat("w7", "w8 w9 w10"),
        chat_template=chat_template(marks_replies=True),
        return_dict=True,
        return_assistant_tokens_mask=True,
        truncation=True,
        max_length=max_length,
    )["assistant_masks"]


def reproduce() -> None:
    expect_equal("a truncated reply is marked", mask(max_length=7), [0] * 5 + [1] * 2)


def control() -> None:
    expect_equal("a whole reply is marked", mask(max_length=9), [0] * 5 + [1] * 4)

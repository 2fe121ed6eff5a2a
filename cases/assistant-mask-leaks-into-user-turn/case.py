from fixtures.checks import expect, expect_equal, require
from fixtures.vocabulary import chat, chat_template, tiny_tokenizer


def mark(template: str) -> None:
    # <s> <user> w7 <sep> <assistant> w8 </s> <user> w9 <sep>
    mask = tiny_tokenizer().apply_chat_template(
        chat("w7", "w8", "w9"),
        chat_template=template,
        return_dict=True,
        return_assistant_tokens_mask=True,
    )["assistant_masks"]
    require(len(mask) == 10, "a mask for all ten tokens")
    expect_equal("a reply that ends in white space is marked", mask[:7], [0] * 5 + [1] * 2)
    expect("the next user turn is not marked", not any(mask[7:]), f"the mask is {mask}")


def reproduce() -> None:
    mark(chat_template(marks_replies=True).replace("{% endgeneration %}", " {% endgeneration %}"))


def control() -> None:
    mark(chat_template(marks_replies=True))

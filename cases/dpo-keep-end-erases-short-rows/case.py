from fixtures.checks import expect_close
from fixtures.preferences import chosen_log_probability, preference
from fixtures.vocabulary import words

ROWS = [preference(), preference(prompt=words(20))]


def evaluate(max_length: int) -> None:
    batched, alone = (
        chosen_log_probability(ROWS, batch, max_length=max_length, truncation_mode="keep_end")
        for batch in (2, 1)
    )
    expect_close("a long row's truncation spares a short row", batched, alone)


def reproduce() -> None:
    evaluate(max_length=8)


def control() -> None:
    evaluate(max_length=32)

from fixtures.checks import expect_equal
from fixtures.packing import words_after_packing
from fixtures.vocabulary import FIRST_WORD, words


def pack(rows: int) -> None:
    # With its EOS, each row fills half a block.
    texts = [words(7, start=FIRST_WORD + 7 * i) for i in range(rows)]
    every_word = list(range(FIRST_WORD, FIRST_WORD + 7 * rows))
    expect_equal(
        "packing keeps the last, partial block", words_after_packing(texts, block=16), every_word
    )


def reproduce() -> None:
    pack(rows=3)


def control() -> None:
    pack(rows=4)

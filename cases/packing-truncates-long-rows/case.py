from fixtures.checks import expect_equal
from fixtures.packing import words_after_packing
from fixtures.vocabulary import FIRST_WORD, words


def pack(block: int) -> None:
    # With its EOS the row fills whole blocks, so no partial block can be dropped.
    every_word = list(range(FIRST_WORD, FIRST_WORD + 31))
    expect_equal(
        "packing keeps all of a long row", words_after_packing([words(31)], block), every_word
    )


def reproduce() -> None:
    pack(block=16)


def control() -> None:
    pack(block=32)

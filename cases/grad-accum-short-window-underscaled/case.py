from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import accumulating, exact_update

ROW = token_rows([11])


def two_steps(copies: int) -> None:
    # The rows are all alike, so a step should be the same however many of them it takes.
    got = update_of(sgd_trainer(Bigram(), ROW * copies, max_steps=2, **accumulating(2)))
    expect_close("every step is a mean over its batches", got, exact_update(Bigram(), ROW, 2))


def reproduce() -> None:
    two_steps(copies=3)


def control() -> None:
    two_steps(copies=4)

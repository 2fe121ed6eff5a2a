from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import accumulating, exact_update

ROWS = token_rows([11, 11])


def train(**batching: int) -> None:
    got = update_of(sgd_trainer(Bigram(), ROWS, **batching))
    expect_close("accumulation keeps the size of the update", got, exact_update(Bigram(), ROWS))


def reproduce() -> None:
    train(**accumulating(2))


def control() -> None:
    train(per_device_train_batch_size=2)

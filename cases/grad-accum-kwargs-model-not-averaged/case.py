from typing import Any

from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import first_logged_loss, sgd_trainer, update_of
from fixtures.updates import accumulating, exact_loss, exact_update

ROWS = token_rows([11, 11])


class Tolerant(Bigram):
    def forward(self, input_ids: Any, labels: Any, **unused: Any) -> dict:
        return super().forward(input_ids, labels)


def train(**batching: int) -> None:
    trainer = sgd_trainer(Tolerant(), ROWS, **batching)
    want, loss = exact_update(Bigram(), ROWS), exact_loss(Bigram(), ROWS)
    expect_close("**kwargs leaves the update as it is", update_of(trainer), want)
    expect_close("**kwargs leaves the logged loss as it is", first_logged_loss(trainer), loss)


def reproduce() -> None:
    train(**accumulating(2))


def control() -> None:
    train(per_device_train_batch_size=2)

from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.models import tiny_llama
from fixtures.training import first_logged_loss, sgd_trainer, update_of
from fixtures.updates import accumulating, exact_loss, exact_update

ROWS = token_rows([11, 11])


def train(**batching: int) -> None:
    trainer = sgd_trainer(tiny_llama(), ROWS, **batching)
    want, loss = exact_update(tiny_llama(), ROWS), exact_loss(tiny_llama(), ROWS)
    expect_close("a Llama gets the full batch's update", update_of(trainer), want)
    expect_close("a Llama logs the full batch's loss", first_logged_loss(trainer), loss, 0.01)


def reproduce() -> None:
    train(**accumulating(2))


def control() -> None:
    train(per_device_train_batch_size=2)

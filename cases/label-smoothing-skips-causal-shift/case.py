from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.models import tiny_gpt2
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import exact_update

ROWS = token_rows([11, 11])


def train(smoothing: float) -> None:
    got = update_of(sgd_trainer(tiny_gpt2(), ROWS, label_smoothing_factor=smoothing))
    expect_close("slight smoothing barely changes the update", got, exact_update(tiny_gpt2(), ROWS))


def reproduce() -> None:
    train(smoothing=1e-6)


def control() -> None:
    train(smoothing=0.0)

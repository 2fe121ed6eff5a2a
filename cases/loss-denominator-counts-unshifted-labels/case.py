from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.models import tiny_llama
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import exact_update


def train(targets: int) -> None:
    rows = token_rows([targets, targets], width=5)
    got = update_of(sgd_trainer(tiny_llama(), rows))
    expect_close("the loss is a mean over scored tokens", got, exact_update(tiny_llama(), rows))


def reproduce() -> None:
    train(targets=5)  # labels equal input_ids


def control() -> None:
    train(targets=4)  # the first label is -100

from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.models import tiny_llama
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import accumulating, exact_update


def accumulate(targets: list) -> None:
    rows = token_rows(targets)
    got = update_of(sgd_trainer(tiny_llama(), rows, **accumulating(2)))
    want = exact_update(tiny_llama(), rows)
    # Directions alone, since other faults change the size of the update.
    expect_close("accumulated tokens weigh the same", got / got.norm(), want / want.norm())


def reproduce() -> None:
    accumulate(targets=[11, 2])


def control() -> None:
    accumulate(targets=[6, 6])

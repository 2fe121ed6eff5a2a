from transformers import DataCollatorWithFlattening

from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.models import tiny_llama
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import exact_update


def train_flattened(check: str, count: int, **settings: bool) -> None:
    rows = token_rows([11] * count)
    got = update_of(sgd_trainer(tiny_llama(**settings), rows, DataCollatorWithFlattening()))
    expect_close(check, got, exact_update(tiny_llama(), rows))


def reproduce() -> None:
    train_flattened("flattened rows stay apart without a cache", count=2, use_cache=False)
    train_flattened("flattened rows stay apart by default", count=2)


def control() -> None:
    train_flattened("one flattened row trains as usual", count=1)

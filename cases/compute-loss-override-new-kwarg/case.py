from typing import Any

from transformers import Trainer

from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import exact_update

ROWS = token_rows([11, 11])


class OldSignature(Trainer):
    def compute_loss(self, model: Any, inputs: dict, return_outputs: bool = False) -> Any:
        return model(**inputs)["loss"]


class OpenSignature(Trainer):
    def compute_loss(self, model: Any, inputs: dict, return_outputs: bool = False, **_: Any) -> Any:
        return model(**inputs)["loss"]


def train(cls: type) -> None:
    got = update_of(sgd_trainer(Bigram(), ROWS, cls=cls))
    expect_close("the subclass trains", got, exact_update(Bigram(), ROWS))


def reproduce() -> None:
    train(OldSignature)


def control() -> None:
    train(OpenSignature)

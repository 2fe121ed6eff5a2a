from typing import Any

from transformers import LlamaForSequenceClassification

from fixtures.checks import expect_close
from fixtures.models import tiny_llama
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import accumulating, exact_update

ROWS = [{"input_ids": [7, 8, 9], "labels": 0}, {"input_ids": [10, 11, 12], "labels": 1}]


def classifier_trainer() -> Any:
    return sgd_trainer(tiny_llama(LlamaForSequenceClassification), ROWS, **accumulating(2))


def train(trainer: Any) -> None:
    want = exact_update(tiny_llama(LlamaForSequenceClassification), ROWS)
    expect_close("a classifier gets the full batch's update", update_of(trainer), want)


def reproduce() -> None:
    train(classifier_trainer())


def control() -> None:
    trainer = classifier_trainer()
    trainer.model_accepts_loss_kwargs = False
    train(trainer)

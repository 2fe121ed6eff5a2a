from accelerate import Accelerator
from transformers import TrainingArguments

from fixtures.bridges import arguments
from fixtures.checks import expect_close
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import exact_update

ROWS = token_rows([11, 11])


def reproduce() -> None:
    got = update_of(sgd_trainer(Bigram(), ROWS))
    expect_close("the Trainer trains", got, exact_update(Bigram(), ROWS))


def control() -> None:
    arguments(TrainingArguments)
    Accelerator(cpu=True)

from typing import Any

from accelerate import Accelerator
from transformers import Trainer, TrainingArguments

from fixtures.bridges import arguments
from fixtures.checks import require
from fixtures.data import token_rows
from fixtures.models import tiny_gpt2
from fixtures.training import update_of


def new_trainer() -> Any:
    args = arguments(TrainingArguments)
    return Trainer(model=tiny_gpt2(), args=args, train_dataset=token_rows([4, 4]))


def reproduce() -> None:
    require(update_of(new_trainer()).any(), "a step that moves the weights")


def control() -> None:
    model, accelerator = new_trainer().model, Accelerator(cpu=True)
    require(accelerator.unwrap_model(accelerator.prepare(model)) is model, "the model back")

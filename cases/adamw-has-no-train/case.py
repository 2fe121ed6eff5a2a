from typing import Any

import torch
from transformers import Trainer, TrainingArguments

from fixtures.bridges import arguments
from fixtures.checks import require
from fixtures.data import token_rows
from fixtures.models import tiny_gpt2
from fixtures.training import update_of


class AdamWWithModes(torch.optim.AdamW):
    def train(self) -> None:
        pass

    def eval(self) -> None:
        pass


def train(model: Any, optimizer: Any) -> None:
    trainer = Trainer(
        model=model,
        args=arguments(TrainingArguments),
        train_dataset=token_rows([4, 4]),
        optimizers=(optimizer, None),
    )
    require(update_of(trainer).any(), "a step that moves the weights")


def reproduce() -> None:
    train(tiny_gpt2(), optimizer=None)


def control() -> None:
    model = tiny_gpt2()
    train(model, AdamWWithModes(model.parameters()))

import os

import torch

from fixtures.checks import expect
from fixtures.data import token_rows
from fixtures.models import tiny_gpt2
from fixtures.training import sgd_trainer


def save_wrapped(tied: bool) -> None:
    wrapper = torch.nn.ModuleDict({"language_model": tiny_gpt2(tie_word_embeddings=tied)})
    trainer = sgd_trainer(wrapper, token_rows([11]))
    trainer.save_model()
    files = os.listdir(trainer.args.output_dir)
    expect("the weights are saved", any("model" in name for name in files), f"found only {files}")


def reproduce() -> None:
    save_wrapped(tied=True)


def control() -> None:
    save_wrapped(tied=False)

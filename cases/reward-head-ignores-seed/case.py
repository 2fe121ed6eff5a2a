from typing import Any

from transformers import LlamaForSequenceClassification, set_seed
from trl import RewardConfig, RewardTrainer

from fixtures.checks import expect_close, require
from fixtures.models import saved, tiny_llama
from fixtures.trl_trainers import trl_trainer
from fixtures.vocabulary import tiny_tokenizer


def first_head(folder: str, process_seed: int) -> Any:
    set_seed(process_seed)
    rows = [{"chosen": "w7 w8", "rejected": "w7 w9"}]
    trainer = trl_trainer(RewardTrainer, RewardConfig, folder, tiny_tokenizer(), rows, seed=5)
    require(isinstance(trainer.model, LlamaForSequenceClassification), "a model with a new head")
    return trainer.model.score.weight


def compare(first_seed: int, second_seed: int) -> None:
    folder = saved(tiny_llama())
    first, second = first_head(folder, first_seed), first_head(folder, second_seed)
    expect_close("one seed gives one scoring head", first, second)


def reproduce() -> None:
    # Two unseeded processes start from different random states.
    compare(11, 22)


def control() -> None:
    compare(5, 5)

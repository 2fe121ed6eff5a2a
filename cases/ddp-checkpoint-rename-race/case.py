import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer

from fixtures.checks import expect_equal, require
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.ranks import on_two_ranks
from fixtures.training import sgd_trainer


class LaggingTrainer(Trainer):
    """Settles the race: the ranks begin to save together, and rank 1 is the slower."""

    def save_model(self, *args: Any, **kwargs: Any) -> None:
        torch.distributed.barrier()
        super().save_model(*args, **kwargs)
        finished = Path(self.args.output_dir, "checkpoint-1", "trainer_state.json")
        # Where rank 0 rightly waits for this rank, the deadline ends the wait.
        deadline = time.monotonic() + 2
        while self.args.process_index and not finished.exists() and time.monotonic() < deadline:
            time.sleep(0.01)


def train(**saving: Any) -> None:
    def job(rank: int) -> None:
        rows = token_rows([11] * 4)
        trainer = sgd_trainer(Bigram(), rows, cls=LaggingTrainer, ddp_backend="gloo", **saving)
        require(trainer.args.world_size == 2, "a Trainer that uses both ranks")
        trainer.train()

    on_two_ranks(job)


def reproduce() -> None:
    folder = tempfile.mkdtemp()
    train(output_dir=folder, save_strategy="steps", save_steps=1)
    states = sorted(path.name for path in Path(folder).glob("checkpoint-1/rng_state*"))
    expect_equal("both ranks are in the checkpoint", states, ["rng_state_0.pth", "rng_state_1.pth"])


def control() -> None:
    train(save_strategy="no")

from fixtures.checks import expect_close, require
from fixtures.data import token_rows
from fixtures.models import tiny_llama
from fixtures.ranks import on_two_ranks
from fixtures.training import sgd_trainer, update_of
from fixtures.updates import exact_update


def one_row_a_rank(targets: list) -> None:
    rows = token_rows(targets)

    def train(rank: int) -> list:
        trainer = sgd_trainer(tiny_llama(), rows, per_device_train_batch_size=1, ddp_backend="gloo")
        require(trainer.args.world_size == 2, "a Trainer that uses both ranks")
        return update_of(trainer).tolist()

    got, _ = on_two_ranks(train)
    expect_close("tokens weigh the same on every rank", got, exact_update(tiny_llama(), rows))


def reproduce() -> None:
    one_row_a_rank(targets=[11, 2])


def control() -> None:
    one_row_a_rank(targets=[6, 6])

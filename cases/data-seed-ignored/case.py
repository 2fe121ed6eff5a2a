from fixtures.checks import expect_different, require
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer


def order(**seeds: int) -> list:
    model = Bigram()
    sgd_trainer(model, token_rows([11] * 12), per_device_train_batch_size=12, **seeds).train()
    return model.seen


def reproduce() -> None:
    first = order(data_seed=1)
    expect_different("data_seed changes the order", first, order(data_seed=2))
    require(first == order(data_seed=1), "an order that the seeds decide")


def control() -> None:
    expect_different("seed changes the order", order(seed=1), order(seed=2))

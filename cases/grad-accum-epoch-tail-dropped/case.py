from fixtures.checks import expect_equal
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.training import sgd_trainer


def two_epochs(count: int) -> None:
    model, rows = Bigram(), token_rows([11] * count)
    sgd_trainer(model, rows, gradient_accumulation_steps=4, num_train_epochs=2).train()
    visits = [model.seen.count(row["input_ids"][0]) for row in rows]
    expect_equal("each row is seen once an epoch", visits, [2] * count)


def reproduce() -> None:
    two_epochs(14)  # seven batches of two


def control() -> None:
    two_epochs(8)

from fixtures.checks import expect_equal, require
from fixtures.data import token_rows
from fixtures.plain_model import Bigram
from fixtures.resuming import unbroken_and_resumed

BATCH = 4
ROWS = token_rows([11] * 4 * BATCH)


def resume_at(step: int) -> None:
    unbroken, resumed = unbroken_and_resumed(
        Bigram, ROWS, step, per_device_train_batch_size=BATCH, num_train_epochs=2
    )
    first, second = unbroken.seen[: len(ROWS)], unbroken.seen[len(ROWS) :]
    require(first != second, "a new order in the second epoch")
    expect_equal("a resumed epoch keeps its order", resumed.seen, unbroken.seen[step * BATCH :])


def reproduce() -> None:
    resume_at(6)  # halfway through the second epoch


def control() -> None:
    resume_at(4)  # between the epochs

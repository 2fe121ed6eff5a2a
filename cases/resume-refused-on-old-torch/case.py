import os

from fixtures.checks import expect_close, require
from fixtures.data import token_rows
from fixtures.models import weights
from fixtures.plain_model import Bigram
from fixtures.resuming import checkpointed, unbroken_and_resumed

ROWS = token_rows([11]) * 4


def reproduce() -> None:
    unbroken, resumed = unbroken_and_resumed(Bigram, ROWS, step=1)
    require(len(resumed.seen) == 2, "a run that takes only the second step")
    expect_close("the run resumes", weights(resumed), weights(unbroken), 1e-6)


def control() -> None:
    require(os.listdir(checkpointed(Bigram(), ROWS, step=1)), "a checkpoint")

from fixtures.checks import expect_close, require
from fixtures.models import logits, reloaded, tiny_gpt2


def reproduce() -> None:
    model = tiny_gpt2()
    expect_close("the saved model loads", logits(reloaded(model)), logits(model))


def control() -> None:
    require(logits(tiny_gpt2()).isfinite().all(), "a model that runs")

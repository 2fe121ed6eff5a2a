from fixtures.checks import require
from fixtures.models import logits, tiny_gpt2, tiny_llama


def reproduce() -> None:
    require(logits(tiny_llama()).isfinite().all(), "a model that runs")


def control() -> None:
    # GPT-2 has no plan for tensor parallelism.
    require(logits(tiny_gpt2()).isfinite().all(), "a model that runs")

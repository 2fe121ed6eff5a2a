from fixtures.checks import expect_different
from fixtures.models import logits, tiny_llama

# The fields of Llama 3.1's config.json, with a shorter context.
LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}


def scale(rope_scaling: dict) -> None:
    scaled = logits(tiny_llama(rope_scaling=rope_scaling))
    expect_different("the scaling is applied", scaled, logits(tiny_llama()))


def reproduce() -> None:
    scale(LLAMA_3)


def control() -> None:
    scale({"type": "linear", "factor": 8.0})

from fixtures.adapters import expect_same_after_merge, tuned_lora
from fixtures.models import tiny_llama


def train_and_merge(tied: bool) -> None:
    base = tiny_llama(tie_word_embeddings=tied)
    expect_same_after_merge(tuned_lora(base, target_modules=["lm_head", "v_proj"]))


def reproduce() -> None:
    train_and_merge(tied=True)


def control() -> None:
    train_and_merge(tied=False)

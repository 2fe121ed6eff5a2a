from typing import Any

from fixtures.adapters import expect_same_after_reload, tiny_opt, tuned_opt
from fixtures.vocabulary import VOCAB_SIZE


def base_model(added_tokens: int) -> Any:
    model = tiny_opt()
    if added_tokens:
        model.resize_token_embeddings(VOCAB_SIZE + added_tokens)
    return model


def train_and_load_onto(base: Any) -> None:
    model = tuned_opt(base_model(added_tokens=1), modules_to_save=["embed_tokens", "lm_head"])
    expect_same_after_reload(model, base)


def reproduce() -> None:
    train_and_load_onto(base_model(added_tokens=0))


def control() -> None:
    train_and_load_onto(base_model(added_tokens=1))

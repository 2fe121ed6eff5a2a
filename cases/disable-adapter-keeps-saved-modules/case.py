from fixtures.adapters import gpt2_with_lora, sgd_step
from fixtures.checks import expect_close, require
from fixtures.models import logits, tiny_gpt2


def train_then_disable(**settings: list) -> None:
    base = tiny_gpt2(tie_word_embeddings=False)
    original = logits(base)
    model = gpt2_with_lora(base, **settings)
    sgd_step(model)
    require((logits(model) - original).norm() > 0.1, "training that changes the output")
    with model.disable_adapter():
        expect_close("disabling gives the base model's output", logits(model), original)


def reproduce() -> None:
    train_then_disable(modules_to_save=["lm_head"])


def control() -> None:
    train_then_disable()

from fixtures.checks import expect_close
from fixtures.models import nudged, reloaded, tiny_gpt2
from fixtures.vocabulary import VOCAB_SIZE


def post_init(new_tokens: int) -> None:
    model = reloaded(nudged(tiny_gpt2(tie_word_embeddings=False)))
    trained = model.lm_head.weight.detach().clone()
    if new_tokens:
        model.resize_token_embeddings(VOCAB_SIZE + new_tokens)
    model.post_init()
    expect_close("post_init keeps the trained head", model.lm_head.weight[:VOCAB_SIZE], trained)


def reproduce() -> None:
    post_init(new_tokens=2)


def control() -> None:
    post_init(new_tokens=0)

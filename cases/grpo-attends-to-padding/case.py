from fixtures.checks import expect, require
from fixtures.grpo import grpo_trainer, writing_words
from fixtures.models import reloaded, tiny_llama
from fixtures.training import UNCLIPPED, plain_sgd
from fixtures.vocabulary import PAD, words


def fine_tune(prompts: list) -> None:
    # With a pad_token_id, torch would zero the gradient that gives the fault away.
    model = writing_words(reloaded(tiny_llama(pad_token_id=None)))
    before = model.get_input_embeddings().weight.detach().clone()
    grpo_trainer(
        model, prompts, [], per_device_train_batch_size=4, optimizers=plain_sgd(model), **UNCLIPPED
    ).train()
    moved = (model.get_input_embeddings().weight - before).norm(dim=1)
    require(moved[7] > 0 and moved[30] > 0, "both prompts to be trained on")
    expect("padding gets no gradient", moved[PAD] == 0, f"its embedding moved by {moved[PAD]:.2g}")


def reproduce() -> None:
    fine_tune([words(1), words(6, start=30)])


def control() -> None:
    fine_tune([words(6), words(6, start=30)])

from fixtures.checks import expect, require
from fixtures.models import tiny_llama
from fixtures.preferences import chosen_log_probability, dpo_trainer, preference
from fixtures.training import update_of
from fixtures.vocabulary import tiny_tokenizer


def reproduce() -> None:
    trainer = dpo_trainer(tiny_llama(), tiny_tokenizer(), [preference()], logging_strategy="no")
    expect("DPO trains", update_of(trainer).norm() > 0, "the weights did not move")


def control() -> None:
    # Only the training loop calls the method that clashes.
    require(chosen_log_probability([preference()], batch=1) < 0, "a log-probability")

from fixtures.checks import expect_equal
from fixtures.models import tiny_llama
from fixtures.preferences import dpo_trainer, preference
from fixtures.trl_trainers import sequences_trained_on
from fixtures.vocabulary import EOS, chat, chat_template, tiny_tokenizer


def fine_tune(row: dict) -> None:
    trainer = dpo_trainer(tiny_llama(), tiny_tokenizer(chat_template=chat_template()), [row])
    chosen = next(ids for ids in sequences_trained_on(trainer) if 20 in ids)
    expect_equal("a DPO reply ends in one EOS", chosen[chosen.index(20) :], [20, EOS])


def reproduce() -> None:
    question, chosen = chat("w10", "w20")
    fine_tune({"prompt": [question], "chosen": [chosen], "rejected": chat("w10", "w30")[1:]})


def control() -> None:
    fine_tune(preference("<s> <user> w10 <sep> <assistant>", chosen="w20", rejected="w30"))

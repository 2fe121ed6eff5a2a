from peft import LoraConfig, get_peft_model
from transformers import default_data_collator

from fixtures.checks import expect
from fixtures.data import token_rows
from fixtures.models import tiny_llama
from fixtures.training import sgd_trainer, update_of

EMPTY_ROW = {"input_ids": [], "labels": []}


def fine_tune(rows: list) -> None:
    lora = LoraConfig(r=2, lora_alpha=4, lora_dropout=0.0, target_modules=["v_proj"])
    model = get_peft_model(tiny_llama(), lora)

    def shortest_first(batch: list) -> dict:
        # The error depends on where the empty row lands in its batch, so fix the order.
        return default_data_collator(sorted(batch, key=lambda row: len(row["input_ids"])))

    update = update_of(sgd_trainer(model, rows, shortest_first))
    expect("the other row trains", update.norm() > 0, "the weights did not move")


def reproduce() -> None:
    fine_tune([EMPTY_ROW, *token_rows([8])])


def control() -> None:
    fine_tune([row for row in [EMPTY_ROW, *token_rows([8])] if row["input_ids"]])

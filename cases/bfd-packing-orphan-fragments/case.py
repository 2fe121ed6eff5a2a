from fixtures.checks import expect_equal
from fixtures.models import tiny_llama
from fixtures.sft import sft_trainer
from fixtures.vocabulary import BOS, tiny_tokenizer, words


def starts(row: dict) -> list:
    if "seq_lengths" in row:
        return [sum(row["seq_lengths"][:i]) for i in range(len(row["seq_lengths"]))]
    return [i for i, position in enumerate(row["position_ids"]) if position == 0]  # trl 0.19.0


def pack(block: int) -> None:
    rows = [{"text": f"<s> {words(10)}"}, {"text": "<s> w30 w31"}]
    trainer = sft_trainer(tiny_llama(), tiny_tokenizer(), rows, packing=True, max_length=block)
    openers = [row["input_ids"][start] for row in trainer.train_dataset for start in starts(row)]
    expect_equal("each packed sample starts where a row does", openers, [BOS, BOS])


def reproduce() -> None:
    pack(block=8)


def control() -> None:
    pack(block=16)

from trl import SFTConfig, SFTTrainer

from fixtures.bridges import arguments, spelled_for
from fixtures.checks import expect_equal
from fixtures.data import as_dataset
from fixtures.models import tiny_gpt2
from fixtures.sft import loss_targets, sft_trainer
from fixtures.vocabulary import tiny_tokenizer, words

ROWS = [{"text": words(20)}]


def reproduce() -> None:
    # Scripts in the wild give the limit to the config, to the trainer, or to both.
    trainer = SFTTrainer(
        model=tiny_gpt2(),
        args=arguments(SFTConfig, dataset_text_field="text", max_seq_length=8),
        train_dataset=as_dataset(ROWS),
        max_seq_length=8,
        **spelled_for(SFTTrainer, {"processing_class": tiny_tokenizer()}),
    )
    expect_equal("rows are cut to the limit", loss_targets(trainer), [list(range(8, 15))])


def control() -> None:
    trainer = sft_trainer(tiny_gpt2(), tiny_tokenizer(), ROWS, max_length=8)
    expect_equal("rows are cut to the limit", loss_targets(trainer), [list(range(8, 15))])

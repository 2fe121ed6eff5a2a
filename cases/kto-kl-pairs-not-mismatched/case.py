from trl import KTOConfig, KTOTrainer

from fixtures.checks import expect_equal, require
from fixtures.models import tiny_llama
from fixtures.trl_trainers import sequences_trained_on, trl_trainer
from fixtures.vocabulary import FIRST_WORD, tiny_tokenizer


def fine_tune(batch: int) -> None:
    rows = [
        {"prompt": f"w{10 + i}", "completion": f" w{20 + i}", "label": i % 2 == 0}
        for i in range(batch)
    ]
    trainer = trl_trainer(
        KTOTrainer,
        KTOConfig,
        tiny_llama(),
        tiny_tokenizer(),
        rows,
        ref_model=tiny_llama(),
        per_device_train_batch_size=batch,
    )
    pairs = [
        [token for token in ids if token >= FIRST_WORD] for ids in sequences_trained_on(trainer)
    ]
    prompts = {prompt for prompt, _ in pairs}
    require(len(prompts) == batch, "every prompt to be trained on")
    mismatched = {prompt for prompt, completion in pairs if completion != prompt + 10}
    expect_equal("each prompt meets another row's completion", mismatched, prompts)


def reproduce() -> None:
    fine_tune(batch=3)


def control() -> None:
    fine_tune(batch=2)

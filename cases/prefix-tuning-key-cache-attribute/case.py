from peft import PrefixTuningConfig, PromptTuningConfig, get_peft_model
from transformers import T5Config, T5ForConditionalGeneration

from fixtures.adapters import sgd_step
from fixtures.checks import expect
from fixtures.vocabulary import PAD, VOCAB_SIZE


def train(method: type) -> None:
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=VOCAB_SIZE, decoder_start_token_id=PAD, dropout_rate=0.0, **shape)
    base = T5ForConditionalGeneration(config)
    model = get_peft_model(base, method(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=4))
    expect("the virtual tokens train", sgd_step(model).norm() > 0, "the weights did not move")


def reproduce() -> None:
    train(PrefixTuningConfig)


def control() -> None:
    train(PromptTuningConfig)

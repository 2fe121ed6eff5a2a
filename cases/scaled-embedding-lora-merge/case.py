from transformers import Gemma3ForCausalLM, Gemma3TextConfig

from fixtures.adapters import expect_same_after_merge, tuned_lora
from fixtures.vocabulary import VOCAB_SIZE


def train_and_merge(target: str) -> None:
    config = Gemma3TextConfig(
        vocab_size=VOCAB_SIZE,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=8,
        initializer_range=0.2,
        use_cache=False,
        # Merging into tied weights is wrong for a reason of its own.
        tie_word_embeddings=False,
    )
    expect_same_after_merge(tuned_lora(Gemma3ForCausalLM(config), target_modules=[target]))


def reproduce() -> None:
    train_and_merge("embed_tokens")


def control() -> None:
    train_and_merge("v_proj")

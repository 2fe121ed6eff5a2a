from fixtures.adapters import tuned_lora, value_update
from fixtures.checks import expect_close
from fixtures.models import tiny_llama


def compare_with_plain_settings(alpha_key: str) -> None:
    by_pattern = tuned_lora(tiny_llama(), rank_pattern={"v_proj": 2}, alpha_pattern={alpha_key: 8})
    plain = tuned_lora(tiny_llama(), r=2, lora_alpha=8)
    expect_close(
        "alpha_pattern sets the scale",
        value_update(by_pattern, "default"),
        value_update(plain, "default"),
    )


def reproduce() -> None:
    compare_with_plain_settings(alpha_key="layers.0.self_attn.v_proj")


def control() -> None:
    compare_with_plain_settings(alpha_key="v_proj")

from fixtures.adapters import expect_same_after_merge, tuned_lora
from fixtures.models import tiny_llama


def reproduce() -> None:
    model = tuned_lora(tiny_llama())
    model.merge_adapter()
    expect_same_after_merge(model)


def control() -> None:
    model = tuned_lora(tiny_llama())
    model.merge_adapter()
    model.unmerge_adapter()
    expect_same_after_merge(model)

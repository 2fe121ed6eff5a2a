from fixtures.adapters import tuned_lora, value_update
from fixtures.checks import expect_close
from fixtures.models import tiny_llama


def copy_adapter(use_dora: bool) -> None:
    model = tuned_lora(tiny_llama(), use_dora=use_dora)
    source = value_update(model, "default")
    model.add_weighted_adapter(["default"], [1.0], "combined")
    expect_close("a weight of 1 copies the adapter", value_update(model, "combined"), source)


def reproduce() -> None:
    copy_adapter(use_dora=True)


def control() -> None:
    copy_adapter(use_dora=False)

from fixtures.adapters import tuned_lora, value_update
from fixtures.checks import expect_close
from fixtures.models import tiny_llama


def combine(weight: float) -> None:
    model = tuned_lora(tiny_llama())
    source = value_update(model, "default")
    # A lone adapter is always combined linearly.
    model.add_weighted_adapter(["default"], [weight], "weighted")
    expect_close("the weight scales the update", value_update(model, "weighted"), weight * source)


def reproduce() -> None:
    combine(weight=-1.0)


def control() -> None:
    combine(weight=1.0)

import json
from pathlib import Path

from peft import PeftModel

from fixtures.adapters import tiny_opt, tuned_opt
from fixtures.checks import expect_close
from fixtures.models import logits, saved


def load_with(extra_fields: dict) -> None:
    model = tuned_opt(tiny_opt())
    folder = saved(model)
    config = Path(folder, "adapter_config.json")
    config.write_text(json.dumps({**json.loads(config.read_text()), **extra_fields}))
    loaded = PeftModel.from_pretrained(tiny_opt(), folder)
    expect_close("the adapter loads", logits(loaded), logits(model))


def reproduce() -> None:
    # Stands for eva_config, corda_config and the like: no release knows this one.
    load_with({"future_config": None})


def control() -> None:
    load_with({})

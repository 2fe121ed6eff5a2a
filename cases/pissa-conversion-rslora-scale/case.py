import inspect

from peft import PeftModel, get_peft_model

from fixtures.adapters import lora_config, tuned
from fixtures.checks import expect_close
from fixtures.models import logits, saved, tiny_llama


def train_and_convert(use_rslora: bool) -> None:
    config = lora_config(init_lora_weights="pissa", use_rslora=use_rslora)
    model = get_peft_model(tiny_llama(), config)
    # As peft's recipe asks, so that loading the initial adapter does not decompose the base again.
    config.init_lora_weights = True
    initial = saved(model)
    config.init_lora_weights = "pissa"
    trained = logits(tuned(model))

    option = "path_initial_model_for_weight_conversion"
    if option not in inspect.signature(model.save_pretrained).parameters:
        option = "convert_pissa_to_lora"
    converted = saved()
    model.save_pretrained(converted, **{option: initial})
    loaded = PeftModel.from_pretrained(tiny_llama(), converted)
    expect_close("the converted adapter gives the trained output", logits(loaded), trained)


def reproduce() -> None:
    train_and_convert(use_rslora=True)


def control() -> None:
    train_and_convert(use_rslora=False)

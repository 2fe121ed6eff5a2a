def reproduce() -> None:
    from peft import LoraConfig

    LoraConfig()


def control() -> None:
    from transformers import PreTrainedModel  # noqa: F401

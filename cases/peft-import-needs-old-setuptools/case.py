def reproduce() -> None:
    from peft import LoraConfig

    LoraConfig()


def control() -> None:
    import setuptools  # noqa: F401
    from transformers import PreTrainedModel  # noqa: F401

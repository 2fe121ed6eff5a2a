def reproduce() -> None:
    from peft import LoraConfig

    LoraConfig()


def control() -> None:
    from accelerate.utils.memory import find_executable_batch_size  # noqa: F401
    from transformers import PreTrainedModel  # noqa: F401

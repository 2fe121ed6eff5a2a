def reproduce() -> None:
    from accelerate import Accelerator

    Accelerator(cpu=True)


def control() -> None:
    import huggingface_hub  # noqa: F401
    import torch  # noqa: F401

def reproduce() -> None:
    from trl import SFTTrainer  # noqa: F401


def control() -> None:
    from transformers import Trainer  # noqa: F401

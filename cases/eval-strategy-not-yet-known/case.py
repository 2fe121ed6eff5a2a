import tempfile

from transformers import TrainingArguments

from fixtures.bridges import arguments
from fixtures.checks import expect


def reproduce() -> None:
    args = TrainingArguments(tempfile.mkdtemp(), eval_strategy="epoch", report_to=[])
    expect("evaluation is on", args.do_eval, "the strategy was ignored")


def control() -> None:
    args = arguments(TrainingArguments, eval_strategy="epoch")  # under this release's name for it
    expect("evaluation is on", args.do_eval, "the strategy was ignored")

import inspect

from datasets import load_dataset

from fixtures.checks import expect_equal
from fixtures.data import data_file
from fixtures.files import jsonl_file

SCRIPT = """
import datasets


class Greetings(datasets.GeneratorBasedBuilder):
    def _info(self):
        return datasets.DatasetInfo(features=datasets.Features({"text": datasets.Value("string")}))

    def _split_generators(self, dl_manager):
        return [datasets.SplitGenerator(name="train")]

    def _generate_examples(self):
        yield 0, {"text": "hello"}
"""


def reproduce() -> None:
    asks = "trust_remote_code" in inspect.signature(load_dataset).parameters
    consent = {"trust_remote_code": True} if asks else {}
    dataset = load_dataset(data_file("greetings.py", SCRIPT), split="train", **consent)
    expect_equal("the rows load", list(dataset), [{"text": "hello"}])


def control() -> None:
    dataset = load_dataset("json", data_files=jsonl_file([{"text": "hello"}]), split="train")
    expect_equal("the rows load", list(dataset), [{"text": "hello"}])

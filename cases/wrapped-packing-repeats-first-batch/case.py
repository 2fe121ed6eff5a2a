import inspect

from trl import pack_dataset

from fixtures.checks import expect_equal
from fixtures.data import as_dataset

# At first there was no other strategy, and so no argument for it.
WRAPPED = (
    {"strategy": "wrapped"} if "strategy" in inspect.signature(pack_dataset).parameters else {}
)


def pack(**map_kwargs: object) -> None:
    dataset = as_dataset([{"input_ids": [row, row]} for row in range(2500)])
    packed = pack_dataset(dataset, 100, map_kwargs=map_kwargs, **WRAPPED)
    rows_left = {token for block in packed["input_ids"] for token in block}
    expect_equal("wrapped packing keeps every row", len(rows_left), 2500)


def reproduce() -> None:
    pack()


def control() -> None:
    pack(batch_size=None)

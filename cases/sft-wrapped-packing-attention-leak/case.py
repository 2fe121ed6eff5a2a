from fixtures.checks import expect_close
from fixtures.packing import states_together_and_alone


def compare(packing: bool) -> None:
    together, alone = states_together_and_alone(packing, packing_strategy="wrapped")
    expect_close("wrapped packing keeps samples apart", together, alone)


def reproduce() -> None:
    compare(packing=True)


def control() -> None:
    compare(packing=False)

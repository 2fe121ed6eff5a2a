from fixtures.checks import expect_equal


def reproduce() -> None:
    from datasets import Dataset

    expect_equal("the row is read", Dataset.from_dict({"n": [1]})[0], {"n": 1})


def control() -> None:
    import pyarrow

    expect_equal("the row is read", pyarrow.table({"n": [1]}).to_pydict(), {"n": [1]})

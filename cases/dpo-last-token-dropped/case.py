from fixtures.checks import expect_close
from fixtures.preferences import chosen_log_probability, preference
from fixtures.vocabulary import words


def evaluate(rows: list) -> None:
    batched, alone = chosen_log_probability(rows, batch=2), chosen_log_probability(rows, batch=1)
    expect_close("padding takes no token from a reply", batched, alone)


def reproduce() -> None:
    evaluate([preference(prompt=words(5)), preference(chosen=words(6, start=40))])


def control() -> None:
    evaluate([preference(prompt=words(5), chosen=words(6, start=40)), preference()])

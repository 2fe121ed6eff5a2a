import json

import pytest

from world import PACK_SYMPTOMS

BROKEN_RELEASE = """
[[blocked]]
when = { trl = "==1.8" }
raises = "ImportError"
message = "is broken"
reason = "It cannot be imported."
"""
CLAIMS = PACK_SYMPTOMS + BROKEN_RELEASE


def test_a_sweep_records_every_release_and_shows_the_ranges(world):
    world.pack_case(toml=CLAIMS)
    world.index.add("trl", "1.11", "2024-12-01", requires=["absent"])
    result = world("sweep", "--package", "trl")
    assert "supports, for symptom 1: trl >=1.2,<1.4" in result.out
    assert "supports, for symptom 2: trl >=1.4,<1.6" in result.out
    recorded = world("sweep", "--package", "trl", "--recorded", "--json").json["cells"]
    outcomes = {cell["stack"]: cell["outcome"] for cell in recorded}
    assert len(outcomes) == 13
    assert [outcomes[f"trl=={v}"] for v in ("1.3", "1.8", "1.11")] == [
        "reproduced",
        "blocked",
        "error",
    ]
    assert world("verify", "--quick").code == 0
    stored = "".join(path.read_text() for path in world.root.glob("reports/history/*/*"))
    assert str(world.folder) not in stored and "127.0.0.1" not in stored


def test_a_sweep_claims_nothing_beyond_the_releases_that_it_shows(world):
    world.pack_case()
    assert "symptom 1: trl >=1.2,<=1.3\n" in world("sweep", "--package", "trl", "--to", "1.3").out
    part = world("sweep", "--package", "trl", "--recorded", "--from", "1.2", "--json")
    assert {stack for _, stack in part.cells} == {"trl==1.2", "trl==1.3"}
    late = world("sweep", "--package", "trl", "--recorded", "--from", "1.3").out
    assert "1.3 is the oldest release shown" in late and "!" not in late


def test_a_witness_that_is_not_locked_yet_does_not_stop_other_cases(world):
    world.pack_case()
    world.write("root/stacks/witnesses/draft.toml", "date = 2024-10-16")
    assert world("verify").code == 0


def test_a_sweep_resumes_from_the_history_and_repeats_only_an_edited_case(world):
    def ran(*arguments):
        world("cache", "prune", "--to", "0")
        result = world("sweep", "--package", "trl", "--json", *arguments)
        return {key for key, cell in result.cells.items() if not cell["cached"]}

    world.pack_case()
    world.case("other")
    assert len(ran("--to", "1.1")) == 4
    assert ran("--to", "1.2") == {("pack", "trl==1.2"), ("other", "trl==1.2")}
    world.case("other", "trl.pack([1, 2])")
    assert ran("--to", "1.1") == {("other", "trl==1.0"), ("other", "trl==1.1")}


def test_an_index_that_is_down_takes_nothing_from_the_history(world):
    world.pack_case()
    world("sweep", "--package", "trl", "--to", "1.2")
    before = (world.root / "reports/history/cases/pack.json").read_text()
    world("cache", "prune", "--to", "0")
    world.index.fault = "cut"
    assert world("sweep", "--package", "trl", "--to", "1.2", "--fresh").code == 3
    assert (world.root / "reports/history/cases/pack.json").read_text() == before


def test_verify_runs_both_sides_of_each_bound(world):
    world.pack_case()
    world.clash_case()
    result = world("verify", "--json")
    assert result.code == 0, result
    sides = {stack for case, stack in result.cells if case == "pack"}
    assert sides == {"2024-07", *(f"trl==1.{minor}" for minor in range(1, 7))}
    assert result.cells["clash", "pair+transformers==1.1"]["outcome"] == "healthy"


def test_a_blocked_side_is_tried_among_the_dependencies_of_its_own_time(world):
    code = world.clash_case() / "case.py"
    pair = "torch.__version__, transformers.__version__, trl.__version__"
    clash = f"import torch, transformers; assert ({pair}) != ('2.0', '1.1', '1.9')"
    code.write_text(code.read_text().replace("pass", clash))
    result = world("verify", "--json")
    assert result.code == 0, result
    assert result.cells["clash", "transformers==1.1+trl==1.9"]["outcome"] == "healthy"


@pytest.mark.parametrize(
    ("old", "new"), [("<1.6", "<1.5"), ("<1.6", "<1.7"), (">=1.2", ">=1.1"), (",<1.6", "")]
)
def test_a_falsified_range_fails_verify(world, old, new):
    world.pack_case(toml=CLAIMS.replace(old, new))
    assert world("verify").code == 1
    world("sweep", "--package", "trl", "--to", "1.7", "--unconfirmed")
    assert world("verify", "--quick").code == 1


def test_a_symptom_that_never_shows_fails_verify(world):
    world.case("never")
    result = world("verify")
    assert result.code == 1 and "symptom 1 was reproduced on no stack" in result.out


def test_a_case_with_no_history_is_not_verified_quickly(world):
    world.pack_case()
    assert world("verify", "--quick").code == 3


def test_history_in_a_later_format_is_refused_and_kept(world):
    world.pack_case()
    path = world.write("root/reports/history/cases/pack.json", json.dumps({"format": 2}))
    result = world("sweep", "--package", "trl")
    assert result.code == 2 and "its format is 2" in result.err
    assert json.loads(path.read_text()) == {"format": 2}

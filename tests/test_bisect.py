import subprocess
import sys

import pytest

from toy_index import trl_source


def steps(result):
    return [
        (t["package"], t["from"], t["to"], t["kind"], t["untested"])
        for t in result.json["transitions"]
    ]


def bisect(world, *arguments):
    return world("bisect", "--package", "trl", "--json", *arguments)


def test_it_finds_the_fix_and_the_start(world):
    world.pack_case()
    assert steps(bisect(world, "pack", "--from", "1.2")) == [("trl", "1.5", "1.6", "fixed", [])]
    result = bisect(world, "pack", "--from", "1.3", "--to", "1.0")
    assert (result.code, steps(result)) == (0, [("trl", "1.1", "1.2", "introduced", [])])


def test_equal_ends_are_no_answer_but_all_finds_every_transition(world):
    world.pack_case()
    result = world("bisect", "pack", "--package", "trl")
    assert result.code == 3 and "1.0 and 1.10 are both healthy" in result.out
    assert steps(bisect(world, "pack", "--all")) == [
        ("trl", "1.1", "1.2", "introduced", []),
        ("trl", "1.3", "1.4", "symptom-changed", []),
        ("trl", "1.5", "1.6", "fixed", []),
    ]


def test_a_release_that_cannot_be_run_makes_an_interval(world):
    world.write("late.py", "import trl\nassert trl.__version__ in ('1.9', '1.9.1', '1.10')\n")
    assert steps(bisect(world, "late.py")) == [("trl", "1.7", "1.9", "fixed", ["1.8"])]


def test_a_renamed_api_is_not_taken_for_the_fault(world):
    script = """
    import trl
    minor = int(trl.__version__.split(".")[1])
    if minor < 2 or minor > 8:
        trl.renamed()
    assert minor >= 6
    """
    world.write("drift.py", script)
    assert steps(bisect(world, "drift.py")) == [("trl", "1.5", "1.6", "fixed", [])]


def test_the_arrival_of_an_api_is_not_called_a_fix(world):
    script = """
    import trl
    if trl.__version__ in ("1.0", "1.1"):
        trl.not_yet_written()
    assert trl.__version__ != {!r}
    """
    world.write("late.py", script.format("1.6"))
    assert steps(bisect(world, "late.py")) == [
        ("trl", "1.5", "1.6", "introduced", []),
        ("trl", "1.6", "1.7", "fixed", []),
    ]
    world.write("late.py", script.format("never"))
    result = bisect(world, "late.py")
    assert (result.code, steps(result)) == (3, [])


def test_a_script_that_crashes_needs_no_assertion(world):
    world.write("crash.py", "import trl\ntrl.pack([1])\n")
    assert steps(bisect(world, "crash.py", "--from", "1.2")) == [("trl", "1.5", "1.6", "fixed", [])]


def test_a_script_with_no_assertion_does_not_see_a_fix_in_a_new_api(world):
    world.write("new.py", "import trl\nif trl.__version__ == '1.0':\n    trl.not_yet_written()\n")
    assert steps(bisect(world, "new.py", "--to", "1.2")) == [("trl", "1.0", "1.1", "changed", [])]


def test_a_change_that_came_with_another_package_is_blamed_on_that_one(world):
    world.write("other.py", "import fsspec, trl\nassert fsspec.__version__ == '1.0'\n")
    result = bisect(world, "other.py")
    assert steps(result) == [("fsspec", "1.0", "2.0", "introduced", [])]
    assert result.json["transitions"][0]["seen_at"] == {
        "package": "trl",
        "old": "1.5",
        "new": "1.6",
    }


def test_a_release_that_only_caps_its_dependency_is_not_called_a_fix(world):
    world.clash_case()
    result = world("bisect", "clash", "--package", "trl", "--from", "1.9")
    assert result.code == 0
    assert "trl 1.9.1 is healthy only because it forces transformers 2.0 -> 1.1" in result.out
    assert "is fixed" not in result.out


def test_repo_names_the_commit_and_leaves_the_clone_alone(world):
    world.pack_case()
    clone = world.checkout("1.5", "no block")
    world.git("checkout", "-qb", "release")
    world.commit("1.5", "no block", "Release from a branch")
    world.git("tag", "v1.5")
    world.git("checkout", "-q", "main")
    world.commit("1.6.dev0", "no block")
    fix = world.commit("1.6.dev0", message="Pack short data")
    world.commit("1.6.dev0", extra="# later")
    world.commit("1.6")
    world.git("tag", "v1.6")
    world.edit(extra="# uncommitted")
    before = world.git("status", "--porcelain", "--ignored"), world.git("rev-parse", "HEAD")
    last = bisect(world, "pack", "--from", "1.4", "--repo", clone).json["transitions"][-1]
    assert (last["level"], last["to"], last["title"]) == ("commit", fix, "Pack short data")
    assert (
        world.git("status", "--porcelain", "--ignored"),
        world.git("rev-parse", "HEAD"),
    ) == before


def test_a_hundred_releases_take_at_most_twelve_probes(world):
    for patch in range(100):
        source = trl_source("5", "no block" if patch < 37 else "")
        world.index.add("trl", f"5.{patch}", "2024-12-01", source, ["transformers"])
    world.pack_case()
    result = bisect(world, "pack", "--from", "5.0")
    assert steps(result) == [("trl", "5.36", "5.37", "fixed", [])]
    assert len(result.json["probes"]) <= 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--package", "trll"], "no package named 'trll'"),
        (["--package", "trl", "--from", "1.2.7"], "no release 1.2.7"),
        (["--package", "trl", "--to", "banana"], "not a version"),
        (["--package", "trl", "--repo", "root"], "not a git clone"),
    ],
)
def test_bad_input(world, arguments, message):
    world.pack_case()
    result = world("bisect", "pack", *arguments)
    assert result.code == 2 and message in result.err


def test_an_exported_script_runs_without_tunecheck(world):
    world.case(
        "pack",
        "expect('packs', trl.pack([1]), 'nothing')",
        toml='[[symptom]]\nwhen = { trl = "==1.2" }\nraises = "ValueError"\nmessage = "too few"\n',
        top="import trl\nfrom fixtures.checks import expect",
    )
    codes = []
    for stack in ([], ["--stack", "2024-07"]):
        assert world("export", "pack", "--out", "repro.py", *stack).code == 0
        command = [
            sys.executable,
            "-m",
            "uv",
            "run",
            "--no-cache",
            "-p",
            sys.executable,
            "repro.py",
        ]
        codes.append(subprocess.run(command, cwd=world.folder, env=world.env).returncode)
    assert codes == [1, 0]

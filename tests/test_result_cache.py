def rerun(world):
    result = world("run", "--json")
    return {key for key, cell in result.cells.items() if not cell["cached"]}


def everywhere(*cases):
    return {(case, stack) for case in cases for stack in ("2024-01", "2024-03", "2024-07")}


def test_an_edit_reruns_just_what_it_affects(world):
    fixture = "def one():\n    return {}\n\n\ndef two():\n    return {}\n"
    world.write("root/fixtures/numbers.py", fixture.format(1, 2))
    world.case("first", "one()", top="from fixtures.numbers import one")
    world.case("second", "two()", top="from fixtures.numbers import two")
    assert rerun(world) == everywhere("first", "second")
    assert rerun(world) == set()

    world.case("first", "one(); one()", top="from fixtures.numbers import one")
    assert rerun(world) == everywhere("first")

    world.write("root/fixtures/numbers.py", fixture.format(1, 22))
    assert rerun(world) == everywhere("second")

    lock = world.root / "stacks/locks/2024-03.txt"
    lock.write_text(lock.read_text().replace("fsspec==1.0", "fsspec==2.0"))
    assert rerun(world) == {("first", "2024-03"), ("second", "2024-03")}

    assert not any(cell["cached"] for cell in world("run", "--fresh", "--json").json["cells"])


def test_a_stored_result_is_judged_by_the_catalog_of_today(world):
    case = world.pack_case() / "case.toml"
    assert world("run").code == 0
    case.write_text(case.read_text().replace("too few rows", "something else"))
    cell = world("run", "--stack", "2024-03", "--json").cell
    assert (cell["outcome"], cell["verdict"], cell["cached"]) == ("different", "changed", True)


def test_errors_and_scripts_are_never_reused(world):
    world.case("exits", "import os; os._exit(0)")
    world.write("script.py", "pass")
    for _ in range(2):
        result = world("run", "exits", "script.py", "--stack", "2024-01", "--json")
        assert set(result.by_case("cached").values()) == {(False,)}


def test_a_corrupt_entry_is_run_again(world):
    world.pack_case()
    world("run", "--stack", "2024-03")
    (results,) = world.cache.glob("*/results/*")
    results.write_text(results.read_text().replace("too few rows", "too new rows"))
    cell = world("run", "--stack", "2024-03", "--json").cell
    assert (cell["outcome"], cell["cached"]) == ("reproduced", False)

"""Whatever happens to a run, the next gives the right verdicts."""

import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

RIGHT = {
    (case, stack): ("reproduced" if stack == "2024-03" else "healthy", "as-expected")
    for case in ("first", "second")
    for stack in ("2024-01", "2024-03", "2024-07")
}
INJECTIONS = 100
_BATCHES = 4


@pytest.fixture
def world(world):
    world.pack_case("first")
    world.pack_case("second")
    return world


def processes_of(world):
    """Workers, cases and installers all have the test's folder in their command line."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [entry.parent.name] if bytes(world.cache) in entry.read_bytes() else []
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def interrupt(world, chance):
    if chance.random() < 0.5:
        for wheel in chance.sample(
            found := sorted(world.cache.glob("*/wheels/*")), len(found) // 2
        ):
            shutil.rmtree(wheel)
    process = world.start("run", "--fresh")
    time.sleep(chance.uniform(0.1, 0.9))
    process.send_signal(chance.choice([signal.SIGKILL, signal.SIGINT, signal.SIGTERM]))
    process.communicate()
    wait_until(lambda: not processes_of(world))


def damage(world, chance):
    files = sorted(
        p
        for area in ("wheels", "results")
        for p in world.cache.glob(f"*/{area}/**/*")
        if p.is_file()
    )
    for path in chance.sample(files, 3):
        data = path.read_bytes()
        if chance.random() < 0.3:
            path.unlink()
        else:
            path.write_bytes(chance.choice([b"", data[: len(data) // 2], data + b"\ndel pack\n"]))


def run_out_of_room(world, chance):
    """A limit on file size fails writes part of the way through, as a full disk does."""
    limit = chance.choice([0, 100, 400, 2000])
    shutil.rmtree(chance.choice(sorted(world.cache.glob("*/wheels/*"))))

    def restrict():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    never_wrong(world("run", "--fresh", "--json", preexec_fn=restrict, restore_signals=False))


def break_the_index(world, chance):
    shutil.rmtree(chance.choice(sorted(world.cache.glob("*/wheels/*"))))
    world.index.fault = chance.choice(["error", "cut", "stall"])
    result = world("run", "--fresh", "--json", env={"UV_HTTP_TIMEOUT": "1"})
    world.index.fault = None
    assert result.code == 3
    never_wrong(result)


def never_wrong(result):
    assert result.code in (0, 3), result
    for key, told in result.verdicts.items() if result.out else ():
        assert told in (RIGHT[key], ("error", "unknown")), result


@pytest.mark.parametrize("seed", range(_BATCHES))
def test_seeded_faults_give_no_wrong_verdict_and_lose_no_result(world, seed):
    chance = random.Random(seed)
    assert world("run").code == 0
    for _ in range(INJECTIONS // _BATCHES):
        fault = chance.choice(
            [interrupt, interrupt, damage, damage, run_out_of_room, break_the_index]
        )
        fault(world, chance)
        after = world("run", "--json", *(["--fresh"] if fault is damage else []))
        assert after.verdicts == RIGHT, (fault, after)
        assert fault is damage or all(cell["cached"] for cell in after.json["cells"]), (
            fault,
            after,
        )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_keeps_its_finished_cells_and_leaves_nothing(world, how):
    started = world.folder / "started"
    world.case(
        "third", f"import os, time\nopen({str(started)!r}, 'w').write(os.getcwd())\ntime.sleep(50)"
    )
    process = world.start("run", "--stack", "2024-03", "--jobs", "1")
    wait_until(lambda: started.exists() and started.read_text())
    process.send_signal(how)
    process.communicate()
    wait_until(lambda: not processes_of(world))
    assert not Path(started.read_text()).parent.exists()
    after = world("run", "first", "second", "--stack", "2024-03", "--json")
    assert set(after.by_case("cached").values()) == {(True,)}
    world("cache", "prune")
    assert not list(world.cache.glob("*/work/*"))


def test_a_full_disk_inside_a_case_is_an_error_and_not_a_finding(world):
    world.case("full", "open('/dev/full', 'wb', buffering=0).write(b'x')")
    cell = world("run", "full", "--stack", "2024-01", "--json").cell
    assert (cell["outcome"], cell["evidence"]["summary"]) == ("error", "ran out of disk space")


def test_bytecode_that_was_cut_short_changes_no_result(world):
    world("run")
    compiled = list(world.cache.glob("*/wheels/trl-*/**/*.pyc"))
    assert compiled
    for path in compiled:
        path.write_bytes(path.read_bytes()[:-20])
    assert world("run", "--fresh", "--json").verdicts == RIGHT


def test_four_runs_share_a_store_that_is_being_evicted(world):
    own = world.write("cache/my notes.txt", "mine")
    runs = [
        world.start("run", "--fresh", "--json", env={"TUNECHECK_CACHE_BUDGET": "1"})
        for _ in range(4)
    ]
    while any(run.poll() is None for run in runs):
        assert world("cache", "prune", "--to", "0").code == 0
    assert [world.finish(run).verdicts for run in runs] == [RIGHT] * 4
    assert own.read_text() == "mine"


def test_the_least_recently_used_wheel_goes_first(world):
    for stack in ("2024-01", "2024-03", "2024-01"):
        world("run", "--stack", stack, "--fresh")
    entries = world("cache", "--json").json["entries"]
    kept = sum(
        e["bytes"] for e in entries if e["kind"] != "uv" and not e["name"].startswith("trl-1.2")
    )
    shutil.rmtree(next(world.cache.glob("*/uv")))
    assert world("cache", "prune", "--to", kept, "--json").json["bytes"] == kept
    assert [path.name[:7] for path in world.cache.glob("*/wheels/trl-*")] == ["trl-1.0"]


def test_a_warm_store_needs_no_index(world):
    world("run")
    world("run", "--stack", "2024-05-05")
    world.index.close()
    assert world("run", "--fresh", "--json").verdicts == RIGHT
    assert world("run", "--fresh", "--stack", "2024-05-05").code == 0
    result = world("run", "--stack", "2024-02-02", "--stack", "2024-03")
    assert result.code == 3 and "cannot read the package index" in result.out


def test_one_dropped_connection_costs_nothing(world):
    world.index.fault = "drop once"
    assert world("run", "--stack", "2024-05-05").code == 0
    assert world.index.fault is None


def test_odd_paths_and_an_untouched_install(world):
    root = world.root.rename(world.folder / "my catalög 漢")
    temporary = world.folder / ("long é " * 12)
    temporary.mkdir()
    env = {
        "TUNECHECK_ROOT": str(root),
        "TUNECHECK_CACHE_DIR": str(world.folder / "my caché"),
        "TMPDIR": str(temporary),
    }
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    assert world("run", "--json", env=env).verdicts == RIGHT
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before


@pytest.mark.parametrize("fault", [None, "error"])
def test_no_credential_reaches_a_report_a_log_or_the_cache(world, fault):
    secret = "s3cr3t-v4lue"
    host = world.index.url.replace("://", f"://user:{secret}@")
    env = {"UV_DEFAULT_INDEX": f"{host}/simple", "HF_TOKEN": secret, "GITHUB_TOKEN": secret}
    world.index.fault = fault
    files = ["--junit", "junit.xml", "--summary", "summary.md", "--json"]
    results = [
        world("run", "--stack", "2024-05-05", *files, env=env),
        world("run", "--with", f"git+{host}/trl.git", *files, env=env),
        world("run", "--with", f"{host}/trl-9-py3-none-any.whl?sig={secret}", *files, env=env),
        world("nightly", "--date", "2024-05-05", "--head", f"git+{host}/trl.git", env=env),
    ]
    assert [result.code for result in results] == [3 if fault else 0, 3, 3, 3]
    assert not any(secret in result.out + result.err for result in results)
    assert subprocess.run(["grep", "-rl", secret, world.folder]).returncode == 1

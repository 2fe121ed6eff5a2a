"""tunecheck beside tox-uv, on the same cases, locks and job count.

    python benchmarks/peers.py STACK... [--per-case] [--scripts]

It needs tox and tox-uv on PATH. Every case becomes a pytest file with its reproduction and its
control, or with --scripts, each half becomes a plain script for both sides. The peers may write
bytecode, and each way is run once unmeasured, so that no wheel is downloaded on the clock.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

from timing import TUNECHECK, timed
from tunecheck.catalog.case import Case
from tunecheck.catalog.expectations import why_inapplicable
from tunecheck.catalog.load import load_catalog
from tunecheck.catalog.program import ENTRY_POINTS
from tunecheck.run.slots import cores
from tunecheck.stacks import interpreters, matrix
from tunecheck.stacks.stack import Stack

TOX_ENV = """
[testenv:{name}]
base_python = {python}
package = skip
deps =
    -r {lock}
    pytest
pass_env = *
set_env =
    HF_HOME = {{env_tmp_dir}}
    HF_HUB_OFFLINE = 1
    OMP_NUM_THREADS = 1
    UV_EXCLUDE = {excludes}
commands =
    {commands}
"""
RUN_SCRIPTS = """\
import pathlib, runpy, pytest
@pytest.mark.parametrize("path", sorted(pathlib.Path(__file__).parent.glob("script_*.py")))
def test_script(path):
    runpy.run_path(str(path), run_name="__main__")
"""


def write_work(folder: Path, cases: list[Case], scripts: bool) -> list[Path]:
    for case in cases:
        name, source = case.id.replace("-", "_"), case.program.source
        if scripts:
            for half in ENTRY_POINTS:
                (folder / f"script_{name}_{half}.py").write_text(f"{source}\n{half}()\n")
        else:
            tests = "test_reproduce, test_control = reproduce, control"
            (folder / f"test_{name}.py").write_text(f"{source}\n{tests}\n")
    if scripts:
        (folder / "test_scripts.py").write_text(RUN_SCRIPTS)
    return sorted(folder.glob("script_*.py" if scripts else "test_*.py"))


def tox(folder: Path, stacks: list[Stack], commands: list[str]) -> list[str | Path]:
    (folder / "excludes.txt").write_text("\n".join(matrix.timeline().excluded))
    sections = [
        TOX_ENV.format(
            name=f"s{number}",
            python=interpreters.find(stack.python).path,
            lock=matrix.named_stacks()[stack.name].lock,
            excludes=folder / "excludes.txt",
            commands="\n    ".join(f"- {command}" for command in commands),
        )
        for number, stack in enumerate(stacks)
    ]
    (folder / "tox.ini").write_text("[tox]\n" + "".join(sections))
    names = ",".join(f"s{number}" for number in range(len(stacks)))
    return ["tox", "-c", folder / "tox.ini", "run-parallel", "-p", str(cores()), "-e", names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="+")
    parser.add_argument("--per-case", action="store_true", help="also time a process per case")
    parser.add_argument("--scripts", action="store_true", help="run plain scripts, not cases")
    options = parser.parse_args()
    stacks = [matrix.named_stacks()[name].load() for name in options.stacks]
    # A case that joins a process group would break those after it in a shared process.
    cases = [
        case
        for case in load_catalog().select()
        if "ddp" not in case.spec.uses
        and not any(why_inapplicable(case, s.versions) for s in stacks)
    ]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        files = write_work(folder, cases, options.scripts)
        work = map(str, files) if options.scripts else (case.id for case in cases)
        ours = [*TUNECHECK, "run", *work, *(f"--stack={stack.name}" for stack in stacks), "--fresh"]
        timed([*ours[:-1]], codes=(0, 1))
        own = timed(ours, codes=(0, 1)).seconds
        print(f"{len(cases)} cases on {len(stacks)} stacks, {cores()} jobs\ntunecheck: {own:.1f} s")

        def against(name: str, command: list[str | Path]) -> None:
            seconds = timed(command).seconds
            print(
                f"{name}: {seconds:.1f} s; tunecheck is {seconds / own:.2f} times as fast",
                flush=True,
            )

        shared = tox(folder, stacks, ["pytest -q --tb=no -p no:cacheprovider"])
        timed([*shared, "--notest"])
        shutil.rmtree(folder / ".tox")
        against("tox-uv, one pytest process per stack, new environments", shared)
        against("tox-uv, one pytest process per stack, environments in place", shared)
        if options.per_case:
            run = "python" if options.scripts else "pytest -q --tb=no -p no:cacheprovider"
            against(
                "tox-uv, a process per case",
                tox(folder, stacks, [f"{run} {file}" for file in files]),
            )


if __name__ == "__main__":
    main()

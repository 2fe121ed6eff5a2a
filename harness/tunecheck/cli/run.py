from __future__ import annotations

import sys
from pathlib import Path

import click

from tunecheck.cli import options


@click.command("run")
@click.argument("names", nargs=-1, metavar="[CASE|SCRIPT]...")
@click.option(
    "--stack",
    "stacks",
    multiple=True,
    metavar="S",
    help="A stack's name, a date, `latest` or a requirements file.",
)
@click.option(
    "--with",
    "additions",
    multiple=True,
    metavar="R",
    help="Lay a requirement, checkout, wheel or git URL over the stack.",
)
@click.option("--python", metavar="P", help="Use this existing environment as it is.")
@click.option("--strict", is_flag=True, help="Exit 1 for a fix that the catalog does not know.")
@click.option(
    "--isolation",
    type=click.Choice(["fork", "spawn"]),
    default="fork" if sys.platform == "linux" else "spawn",
    help="Fork each case from one import, or start a new interpreter for each.",
)
@options.unconfirmed
@click.option("--shard", metavar="I/N", help="Run one of N parts of the stacks.")
@options.fresh
@options.jobs
@options.cases
@options.as_json
def command(
    names: tuple[str, ...],
    stacks: tuple[str, ...],
    additions: tuple[str, ...],
    python: str | None,
    strict: bool,
    isolation: str,
    unconfirmed: bool,
    shard: str | None,
    fresh: bool,
    jobs: int,
    private: tuple[Path, ...],
    as_json: bool,
) -> int:
    """Run cases or plain scripts; by default, the whole matrix."""
    from tunecheck.catalog.load import load_catalog
    from tunecheck.run import plan
    from tunecheck.run.executor import Executor

    catalog = load_catalog(private)
    part = plan.parse_shard(shard) if shard else None
    units = plan.plan(catalog, catalog.subjects(names), stacks, additions, python)
    executor = Executor(catalog, jobs, fresh, isolation == "spawn", confirm=not unconfirmed)
    report = executor.report(plan.shard(units, *part) if part else units)
    report.shard = part
    options.print_report(report, as_json, private)
    return report.exit_code(strict=strict)

"""Options and output that several commands share."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tunecheck.run.report import Report

cases = click.option(
    "--cases",
    "private",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Add a private catalog.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
fresh = click.option("--fresh", is_flag=True, help="Reuse no stored result.")
jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    default=lambda: len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2,
    metavar="N",
    help="Processes at once; by default, one for each core.",
)


def print_json(document: Any) -> None:
    import msgspec

    body = msgspec.to_builtins(document, enc_hook=str)
    click.echo(msgspec.json.format(msgspec.json.encode({"format": 1, **body}), indent=1))


def print_text(text: str) -> None:
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def print_report(report: Report, as_json: bool, private: Sequence[Path] = ()) -> None:
    from tunecheck.render import terminal

    report.arguments = tuple(word for folder in private for word in ("--cases", str(folder)))
    if as_json:
        print_json(report)
    else:
        print_text(terminal.render(report))

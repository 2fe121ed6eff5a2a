from __future__ import annotations

from pathlib import Path

import click

from tunecheck.cli import options


@click.command("show")
@click.argument("name", metavar="CASE")
@options.cases
@options.as_json
def command(name: str, private: tuple[Path, ...], as_json: bool) -> None:
    """Show a case: its cause, workaround, symptoms and code."""
    from tunecheck.catalog.load import load_catalog
    from tunecheck.files import read_text
    from tunecheck.render.cases import as_document, description

    case = load_catalog(private).case(name)
    code = read_text(case.folder / "case.py")
    if as_json:
        options.print_json({"cases": [{**as_document(case), "code": code}]})
    else:
        options.print_text(description(case, code))

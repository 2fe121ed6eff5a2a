from __future__ import annotations

import click

from tunecheck.cli import options


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "prune"]), default="show")
@click.option(
    "--to", "target", metavar="SIZE", help="Prune to this size, such as 5GB or 0, not the budget."
)
@options.as_json
def command(action: str, target: str | None, as_json: bool) -> None:
    """Show the store, or prune what was used longest ago."""
    from tunecheck import places
    from tunecheck.store import budget
    from tunecheck.text import size

    if target and action != "prune":
        raise click.UsageError("--to goes with `cache prune`")
    limit = budget.budget()
    freed = (
        budget.prune(budget.parse_size(target, "--to") if target else limit)
        if action == "prune"
        else 0
    )
    entries = budget.entries()
    total = sum(entry.bytes for entry in entries)
    if as_json:
        facts = {"path": places.cache(), "bytes": total, "budget": limit, "freed": freed}
        options.print_json({**facts, "entries": entries})
        return
    lines = [f"{places.cache()}: {size(total)} of a budget of {size(limit)}"]
    for kind in sorted({entry.kind for entry in entries}):
        sizes = [entry.bytes for entry in entries if entry.kind == kind]
        lines.append(f"  {kind:10}{size(sum(sizes)):>9} in {len(sizes)}")
    options.print_text(
        "\n".join([*lines, *([f"Freed {size(freed)}."] if action == "prune" else [])])
    )

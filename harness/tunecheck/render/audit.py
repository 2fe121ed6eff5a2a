"""An audit as about one screen of text."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from tunecheck.audit.audit import Audit, Finding
from tunecheck.audit.pins import is_exact
from tunecheck.render.terminal import WIDTH, wrapped
from tunecheck.text import plural, printable

_FATAL = "Breaks on import"
_SHOWN = {_FATAL: 4, "Silent damage": 7, "Crashes": 3}
_APART = "Deliberate, or a caller's mistake"


def _section(finding: Finding) -> str:
    if finding.blame != "library":
        return _APART
    if "import" in finding.uses:
        return _FATAL
    return "Silent damage" if finding.kind == "silent" else "Crashes"


def render(audit: Audit, *, everything: bool) -> str:
    return printable("\n".join(_lines(audit, everything)))


def _lines(audit: Audit, everything: bool) -> Iterator[str]:
    yield from wrapped(", ".join(f"{n} {v}" for n, v in audit.packages.items() if v), "")
    # Every case of a library is possible when its version is unknown, which says nothing.
    known = {name for name, version in audit.packages.items() if version}
    listed = [
        finding
        for finding in audit.findings
        if everything
        or finding.library in known
        or (finding.kind == "version-clash" and known.intersection(finding.packages))
    ]
    hidden = len(audit.findings) - len(listed)
    for title, limit in (*_SHOWN.items(), (_APART, 1)):
        findings = [finding for finding in listed if _section(finding) == title]
        if findings:
            yield f"\n{title}: {len(findings)}"
            shown = findings if everything else findings[:limit]
            yield from (line for finding in shown for line in _finding(finding, everything))
            hidden += len(findings) - len(shown)
    if hidden:
        yield f"\n{hidden} more: --all lists them, --uses narrows, `tunecheck show` explains."
    if not audit.findings:
        yield "\nNo known failure" + (", in what could be judged." if audit.unjudged else ".")
    if audit.unjudged:
        yield ""
        yield from wrapped(f"Could not be judged: {'; '.join(audit.unjudged)}.", "")
    yield from _proposal(audit)
    yield from (line for note in audit.notes for line in wrapped(note, ""))
    if audit.proved is not None:
        yield "The run bears this out." if audit.proved else "The run does NOT bear this out."


def _finding(finding: Finding, everything: bool) -> Iterator[str]:
    status = finding.basis if finding.status == "affected" else "possible"
    fix = f"; fixed in {finding.fixed_in}" if finding.fixed_in else ""
    line = f"  {finding.case:42} {status:8}  {', '.join(finding.uses)}"
    yield line + fix if everything or len(line + fix) <= WIDTH else line
    if everything:
        yield from wrapped(finding.title, "      ")


def _proposal(audit: Audit) -> Iterator[str]:
    if audit.proposal:
        checked = "It resolves." if audit.resolves else "It has not been checked to resolve."
        adds = "" if audit.brings else " and adds no known one"
        yield f"\nThis clears {plural(len(audit.clears), 'fault')}{adds}. {checked}"
        yield "  " + shlex.join(
            ["pip", "install", *(f"{n}=={v}" for n, v in audit.proposal.items())]
        )
        if audit.brings:
            yield from wrapped(f"It brings: {', '.join(audit.brings)}.", "")
        fatal = (f for f in audit.findings if _section(f) == _FATAL and f.status == "affected")
        if left := [finding.case for finding in fatal if finding.case not in audit.clears]:
            yield from wrapped(f"It still breaks on import: {', '.join(left)}.", "")
    elif any(finding.clearable for finding in audit.findings):
        if not any(map(is_exact, audit.packages.values())):
            yield "\nA proposal needs exact versions; audit a freeze or a lock for one."
            return
        yield "\nEach change of pins that clears one of these brings another. Try --uses."

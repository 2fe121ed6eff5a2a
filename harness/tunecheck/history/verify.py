"""Holding the catalog to its claims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from tunecheck.catalog.case import Case, Subject, Symptom
from tunecheck.catalog.conditions import Condition, contains
from tunecheck.catalog.expectations import why_inapplicable
from tunecheck.catalog.signatures import matches
from tunecheck.errors import Exit
from tunecheck.history.records import Histories
from tunecheck.history.timeline import Point, Timelines
from tunecheck.progress import say
from tunecheck.run.executor import Executor, Unit
from tunecheck.run.report import ANSWERS, Cell, Report, StackRecord
from tunecheck.run.slots import in_parallel
from tunecheck.search.probe import release_stack
from tunecheck.stacks import matrix, releases, select
from tunecheck.stacks.stack import Stack
from tunecheck.text import plural

# Resolving waits on the index, not on the cores.
_RESOLVING_AT_ONCE = 8


@dataclass
class Verification:
    report: Report = field(default_factory=Report)
    # Claims that no run supports, and cases about which nothing could be checked.
    unsupported: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    agreeing: int = 0

    def exit_code(self) -> Exit:
        if any(cell.is_finding(strict=True) for cell in self.report.cells):
            return Exit.FINDING
        if self.unchecked or any(cell.is_unknown for cell in self.report.cells):
            return Exit.COULD_NOT_TELL
        return Exit.FINDING if self.unsupported else Exit.OK


def verify(
    executor: Executor, histories: Histories, cases: Sequence[Case], *, quick: bool
) -> Verification:
    timelines, result = Timelines(executor.catalog), Verification()
    points = {c: timelines.points(c, histories.of(c), check_staleness=True) for c in cases}
    if not quick:
        _rerun(executor, points, result)
    rerun = {(cell.case, cell.stack) for cell in result.report.cells}
    for case, measured in points.items():
        # A release that could not be run is recorded as such, and contradicts nothing.
        for point in (p for p in measured if p.cell.outcome not in ("error", "not-applicable")):
            if point.cell.verdict == "as-expected":
                result.agreeing += 1
            elif (case.id, point.stack.name) not in rerun:
                result.report.stacks[point.stack.name] = StackRecord.of(point.stack)
                result.report.cells.append(point.cell)
        if stale := sum(p.stale and p.cell.outcome != "not-applicable" for p in measured):
            result.report.notes.append(
                f"{case.id}: {stale} recorded results are older than its code"
            )
        if quick and not any(point.cell.outcome in ANSWERS for point in measured):
            result.unchecked.append(
                f"{case.id} has no answer in its history; run `tunecheck sweep`"
            )
    result.report.notes += result.unsupported + result.unchecked
    return result


def _rerun(executor: Executor, points: dict[Case, list[Point]], result: Verification) -> None:
    known = matrix.named_stacks(executor.catalog.private)
    witnesses = {name for case in points for name in case.spec.witnesses}
    named = {
        name: one.load() for name, one in known.items() if name in witnesses or not one.witness
    }

    def stacks_for(case: Case) -> list[Stack]:
        homes = [named[n] for n in named if n in case.spec.witnesses or not known[n].witness]
        return list(_claimed_stacks(case, points[case], homes, result.report.notes))

    units: dict[str, tuple[Stack, list[Subject]]] = {}
    planned: dict[Case, list[Stack]] = {}
    for case, stacks in in_parallel(stacks_for, list(points), _RESOLVING_AT_ONCE):
        planned[case] = stacks
        say(f"[{len(planned)}/{len(points)}] {case.id}: {plural(len(stacks), 'stack')} to run")
    for case in points:
        for stack in {stack.name: stack for stack in planned[case]}.values():
            units.setdefault(stack.name, (stack, []))[1].append(case)
    notes = sorted(set(result.report.notes))
    result.report = executor.report([Unit(*unit) for unit in units.values()])
    result.report.notes = notes
    for case in points:
        cells = [cell for cell in result.report.cells if cell.case == case.id]
        notes += [
            f"{case.id}: {c.stack} is blocked, so it shows nothing"
            for c in cells
            if c.outcome == "blocked"
        ]
        for number, symptom in enumerate(case.spec.symptom, 1):
            # Symptoms over the same versions are the faces of one race: any of them will do.
            faces = [s for s in case.spec.symptom if str(s.when) == str(symptom.when)]
            if not any(_shows(cell, face) for cell in cells for face in faces):
                result.unsupported.append(f"{case.id}: symptom {number} was reproduced on no stack")


def _shows(cell: Cell, symptom: Symptom) -> bool:
    failure = cell.evidence.failure
    return cell.outcome == "reproduced" and failure is not None and matches(symptom, failure)


def _claimed_stacks(
    case: Case, points: list[Point], homes: list[Stack], notes: list[str]
) -> Iterator[Stack]:
    """For each symptom, a stack that should show it and the stacks on both sides of each bound."""
    answered = [p for p in points if p.cell.outcome in ANSWERS]
    shown_on = [p.stack for p in sorted(answered, key=lambda p: bool(p.package))]
    silent = {p.stack.name for p in points if p.cell.outcome not in ANSWERS}
    usable = [
        s
        for s in (*shown_on, *homes)
        if s.name not in silent and not why_inapplicable(case, s.versions)
    ]
    # A range with no upper bound claims the newest releases too.
    yield from (s for s in [matrix.newest()] if not why_inapplicable(case, s.versions))
    for symptom in case.spec.symptom:
        for table in symptom.when.alternatives:
            inside = [stack for stack in usable if Condition(table).holds(stack.versions)]
            sides = [
                side
                for package, specifier in table.items()
                if package != "python"
                for pair in _edges(case, package, specifier, silent)
                for side in _sides(case, package, pair, table, answered, inside, notes)
            ]
            yield from sides
            if not any(Condition(table).holds(side.versions) for side in sides):
                yield from inside[:1]


def _edges(case: Case, package: str, specifier: str, silent: set[str]) -> Iterator[tuple[str, str]]:
    """Neighbouring releases with the range's bound between them; the one inside comes first."""
    listed = [r.version for r in releases.every(package) if r.final]
    versions = [v for v in listed if releases.name_for(package, v) not in silent]
    for pair in pairwise(versions):
        held = [contains(specifier, version) for version in pair]
        if held[0] != held[1]:
            inner, outer = pair if held[0] else pair[::-1]
            if not why_inapplicable(case, {package: inner}, partial=True):
                yield inner, outer


def _sides(
    case: Case,
    package: str,
    pair: tuple[str, str],
    table: dict[str, str],
    answered: list[Point],
    inside: list[Stack],
    notes: list[str],
) -> Iterator[Stack]:
    """Each release in its own time, or over another stack if the rest of the condition needs it."""
    recorded = {p.version: p.stack for p in answered if p.package == package}
    rest = Condition({name: specifier for name, specifier in table.items() if name != package})
    for version in pair:
        if why_inapplicable(case, {package: version}, partial=True):
            continue
        stack = recorded.get(version)
        if not stack and package == case.spec.library:
            stack = release_stack(package, releases.find(package, version), False)
        if inside and not (stack and not stack.problem and rest.holds(stack.versions)):
            pin, base = f"{package}=={version}", _nearest(inside, package, pair)
            stack = select.or_problem(
                select.name_over(base.name, [pin]), partial(select.lay_over, base, [pin])
            )
        if stack and stack.bad_input:
            notes.append(f"{case.id}: {stack.name} cannot be installed, so that side was not run")
        elif stack:
            yield stack


def _nearest(stacks: list[Stack], package: str, pair: tuple[str, str]) -> Stack:
    inner, outer = map(releases.parse_version, pair)
    choose = max if inner < outer else min
    return choose(stacks, key=lambda stack: releases.parse_version(stack.packages[package]))

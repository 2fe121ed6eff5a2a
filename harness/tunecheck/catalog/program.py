"""A case as one program: its own text after just the fixture definitions that it reaches.

That text is what a worker runs, what the result cache is keyed on, and what `export` writes.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tunecheck.errors import InputError
from tunecheck.files import digest, read_text

ENTRY_POINTS = ("reproduce", "control")
_PREAMBLE = "from __future__ import annotations\n\n"


@dataclass(frozen=True)
class Program:
    source: str
    # The lines that come before the first line of case.py.
    offset: int
    # What it imports from outside the standard library, as `module` or `module:name`.
    imports: tuple[str, ...]

    @cached_property
    def digest(self) -> str:
        """The same for programs that differ only in layout and comments."""
        return digest(ast.unparse(ast.parse(self.source)))


@dataclass(frozen=True, eq=False)
class _Definition:
    """A top-level statement, or one name of an import."""

    path: Path
    text: str
    names: tuple[str, ...]
    uses: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    # For a name imported from a fixture, that fixture.
    fixture: str | None = None
    is_import: bool = False


def parse(path: Path) -> tuple[ast.Module, str]:
    text = read_text(path)
    try:
        return ast.parse(text, str(path)), text
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: {error.args[0]}") from None


def library_imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            found = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            found = [f"{node.module}:{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name for name in found if top_level(name) not in sys.stdlib_module_names)


def top_level(imported: str) -> str:
    return imported.partition(":")[0].partition(".")[0]


def _fixture_of(node: ast.stmt) -> str | None:
    module = node.module or "" if isinstance(node, ast.ImportFrom) else ""
    return module.removeprefix("fixtures.") if module.startswith("fixtures.") else None


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _definitions(path: Path, tree: ast.Module, lines: list[str]) -> Iterator[_Definition]:
    for node in tree.body:
        if _is_future(node) or (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ):
            continue
        fixture, inside = _fixture_of(node), list(ast.walk(node))
        imports = () if fixture else tuple(library_imports(inside))
        renamed = fixture and any(getattr(n, "asname", None) for n in inside)
        if renamed or any(top_level(name) == "fixtures" for name in imports):
            raise InputError(
                f"{path}:{node.lineno}: import fixtures at the top of the file, "
                "as `from fixtures.MODULE import NAME`"
            )
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                one = type(node)(**{**dict(ast.iter_fields(node)), "names": [alias]})
                name = alias.asname or alias.name.partition(".")[0]
                needs = () if fixture else tuple(library_imports([one]))
                yield _Definition(path, ast.unparse(one), (name,), (), needs, fixture, True)
            continue
        used = [n for n in inside if isinstance(n, ast.Name)]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first, names = min(n.lineno for n in (node, *node.decorator_list)), [node.name]
        else:
            first, names = node.lineno, [n.id for n in used if isinstance(n.ctx, ast.Store)]
        text = "\n".join(lines[first - 1 : node.end_lineno])
        yield _Definition(path, text, tuple(names), _globals(text), imports)


def _globals(text: str) -> tuple[str, ...]:
    """The module-level names that a statement reads, so that a local never pulls in a fixture."""
    import symtable

    tables, names = [symtable.symtable(_PREAMBLE + text, "statement", "exec")], []
    for table in tables:
        names += [s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()]
        tables += table.get_children()
    return tuple(names)


class Fixtures:
    """The fixture modules in some folders, parsed when first needed."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = folders
        self._modules: dict[str, list[_Definition]] = {}

    def module(self, name: str, importer: Path) -> list[_Definition]:
        if name not in self._modules:
            paths = [p for folder in self.folders if (p := folder / f"{name}.py").is_file()]
            if not paths:
                raise InputError(f"{importer}: there is no fixture module {name!r}")
            tree, text = parse(paths[0])
            self._modules[name] = list(_definitions(paths[0], tree, text.split("\n")))
        return self._modules[name]


def _reached(imports: list[_Definition], fixtures: Fixtures) -> list[_Definition]:
    """Fixture definitions, each after those that it uses."""
    seen: set[_Definition] = set()
    ordered = []

    def visit(definition: _Definition, module: list[_Definition]) -> None:
        if definition in seen:
            return
        seen.add(definition)
        if definition.fixture:
            module = fixtures.module(definition.fixture, definition.path)
            (name,) = definition.names
            if not any(name in other.names for other in module):
                raise InputError(
                    f"{definition.path}: fixtures.{definition.fixture} has no {name!r}"
                )
            # A statement that defines nothing is there for its effect.
            needed = [other for other in module if name in other.names or not other.names]
        else:
            needed = [other for other in module if not set(other.names).isdisjoint(definition.uses)]
        for other in needed:
            visit(other, module)
        if not definition.fixture:
            ordered.append(definition)

    for definition in imports:
        visit(definition, [])
    return ordered


def _refuse_clashes(definitions: list[_Definition]) -> None:
    owners: dict[str, _Definition] = {}
    for definition in definitions:
        for name in definition.names:
            first = owners.setdefault(name, definition)
            plain = first.text.startswith(f"import {name}") and definition.text.startswith(
                f"import {name}"
            )
            if first.path != definition.path and first.text != definition.text and not plain:
                raise InputError(
                    f"{definition.path}: {name!r} is also defined in {first.path}, which this "
                    "case uses; rename one of them"
                )


def assemble(path: Path, fixtures: Fixtures) -> Program:
    tree, text = parse(path)
    lines = text.split("\n")
    try:
        own = list(_definitions(path, tree, lines))
    except SyntaxError as error:
        raise InputError(f"{path}: {error.msg}") from None
    for entry in ENTRY_POINTS:
        if not any(entry in definition.names for definition in own):
            raise InputError(f"{path}: there is no function {entry}()")
    shared = _reached([d for d in own if d.fixture], fixtures)
    everything = [*shared, *(d for d in own if not d.fixture)]
    _refuse_clashes(everything)
    for node in tree.body:
        if _fixture_of(node) or _is_future(node):
            for number in range(node.lineno - 1, node.end_lineno or node.lineno):
                lines[number] = ""
    imports = "".join(dict.fromkeys(f"{d.text}\n" for d in shared if d.is_import))
    head = (
        _PREAMBLE + imports + "".join(f"\n\n{d.text}\n" for d in shared if not d.is_import) + "\n\n"
    )
    needs = tuple(dict.fromkeys(name for d in everything for name in d.imports))
    return Program(head + "\n".join(lines), head.count("\n"), needs)

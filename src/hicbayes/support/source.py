"""Hashes of the package's own code, by which results know what made them."""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hicbayes.support.cache import digest

PACKAGE = Path(__file__).parent.parent
DATA = PACKAGE / "data"
# Files that a module reads, which count as its code.
_READS = {"physics.hadronic.lists": "data/hadrons/*.csv", "report.page": "report/templates/*"}


class _Module(NamedTuple):
    digest: str
    imports: frozenset[str]


def _file_of(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def _imported(node: ast.AST) -> Iterator[str]:
    """The modules of the package that a statement may load, with the packages that hold them."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for root, *parts in (f"{prefix}{alias.name}".split(".") for alias in node.names):
            if root == PACKAGE.name:
                yield from (".".join(parts[:count]) for count in range(1, len(parts) + 1))


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At every depth. Docstrings are taken out of the tree on the way."""
    for field in "body", "orelse", "finalbody", "handlers", "cases":
        block = getattr(node, field, [])
        block[:] = [statement for statement in block if not _is_docstring(statement)]
        for statement in block:
            yield statement
            yield from _statements(statement)


def without_docstrings(tree: ast.Module) -> ast.Module:
    list(_statements(tree))
    return tree


@functools.cache
def _read(module: str) -> _Module:
    file = _file_of(module)
    if file is None:
        raise ModuleNotFoundError(f"{PACKAGE.name}.{module}")
    tree = ast.parse(file.read_bytes(), file)
    imports = frozenset(filter(_file_of, {name for statement in _statements(tree) for name in _imported(statement)}))
    data = sorted(PACKAGE.glob(_READS[module])) if module in _READS else []
    return _Module(digest(ast.dump(tree), *(path.read_bytes() for path in data)), imports)


def with_imports(*modules: str) -> set[str]:
    """These modules of the package, such as `physics.collision`, and all that they import, also inside functions."""
    found, pending = set(), set(modules)
    while pending:
        found.add(module := pending.pop())
        pending |= _read(module).imports - found
    return found


@functools.cache
def code_digest(*modules: str) -> str:
    """Of the syntax trees of these modules and all that they import. Comments, docstrings and layout do not count."""
    return digest(*(_read(module).digest for module in sorted(with_imports(*modules))))


@functools.cache
def package_digest() -> str:
    """Of every byte of the source."""
    files = sorted(file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".csv", ".j2"))
    return digest(*(file.read_bytes() for file in files))

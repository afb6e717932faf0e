"""Hashes of the package's own code, by which results know what made them."""

import ast
import functools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hicbayes.support.cache import cached_file, digest, unsealed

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


def _parsed(text: bytes, file: Path) -> tuple[str, list[str]]:
    """A hash of its syntax tree, and the names that it imports."""
    tree = ast.parse(text, file)
    imported = {name for statement in _statements(tree) for name in _imported(statement)}
    return digest(ast.dump(tree)), sorted(imported)


@functools.cache
def _all_parsed() -> dict[str, tuple[str, list[str]]]:
    """By the hash of a file's bytes. The cache keeps them, since parsing would cost every job half a second."""
    texts = {file: file.read_bytes() for file in sorted(PACKAGE.rglob("*.py"))}

    def parse(path: Path) -> None:
        path.write_text(json.dumps({digest(text): _parsed(text, file) for file, text in texts.items()}))

    try:
        return json.loads(unsealed(cached_file(f"modules-{digest(sys.version, *texts.values())}.json", parse)))
    except (OSError, SyntaxError):  # a plan needs neither a cache nor the modules that it does not read
        return {}


@functools.cache
def _read(module: str) -> _Module:
    file = _file_of(module)
    if file is None:
        raise ModuleNotFoundError(f"{PACKAGE.name}.{module}")
    text = file.read_bytes()
    tree, imported = _all_parsed().get(digest(text)) or _parsed(text, file)
    data = sorted(PACKAGE.glob(_READS[module])) if module in _READS else []
    return _Module(digest(tree, *(path.read_bytes() for path in data)), frozenset(filter(_file_of, imported)))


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

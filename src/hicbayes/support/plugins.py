"""A user's own function or class, named as FILE.py:NAME: loading it, hashing it, and reporting its errors."""

import ast
import contextlib
import functools
import inspect
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hicbayes.support.cache import digest
from hicbayes.support.errors import HicbayesError, suggestion
from hicbayes.support.source import without_docstrings


def _names_in(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def _needed_for(tree: ast.Module, name: str) -> list[ast.stmt]:
    """All statements but the functions and classes that `name` cannot reach."""
    definitions = [one for one in tree.body if isinstance(one, ast.FunctionDef | ast.ClassDef)]
    kept = [one for one in tree.body if one not in definitions]
    while reached := [
        one for one in definitions if one not in kept and one.name in {name}.union(*map(_names_in, kept))
    ]:
        kept += reached
    return [one for one in tree.body if one in kept]


def _mentioned_files(statements: list[ast.stmt], folder: Path) -> Iterator[Path]:
    """The modules in `folder` that these import, and the files there that their texts name."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
            names = [f"{module}.py" for module in modules]
        else:
            names = [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []
        for name in names:
            if len(name) < 200 and not (Path(name).is_absolute() or ".." in name) and (folder / name).is_file():
                yield folder / name


class Plugin(NamedTuple):
    file: Path
    name: str

    @classmethod
    def parse(cls, text: str) -> "Plugin | None":
        """None for a text that is not of the form FILE.py:NAME."""
        file, _, name = text.rpartition(":")
        return cls(Path(file), name) if file.endswith(".py") and name.isidentifier() else None

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Turns an exception into a message with the user's file and line."""
        try:
            yield
        except Exception as error:
            frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename == str(self.file)]
            line = f", line {frames[-1].lineno}," if frames else ""
            cause = error if isinstance(error, HicbayesError) else f"{type(error).__name__}: {error}"
            raise HicbayesError(f"{self}{line} failed with {cause}") from None

    def contents(self, whole: bool = False) -> dict[Path, str | bytes]:
        """The file and those beside it that it uses. Of code, only the syntax that can change its results."""
        found: dict[Path, str | bytes] = {}
        pending = [self.file]
        while pending:
            if (file := pending.pop()) in found:
                continue
            with self.running():
                found[file] = file.read_bytes()
                if file.suffix == ".py":
                    tree = without_docstrings(ast.parse(found[file], file))
                    needed = _needed_for(tree, self.name) if file == self.file and not whole else tree.body
                    found[file] = "".join(map(ast.dump, needed))
                    pending += _mentioned_files(needed, self.file.parent)
        return found

    def fingerprint(self) -> str:
        return digest(self.name, *self.contents().values())

    def load(self) -> Any:
        """The function, or an instance of the class."""
        return _load(self, self.fingerprint())

    def checked(self, result: Any, shape: tuple[int, ...], what: str, least: float = -np.inf) -> np.ndarray:
        """What the user's code has returned, as real numbers."""
        array = np.asarray(result)
        if array.dtype.kind not in "biuf":
            raise HicbayesError(f"{self} must return real numbers for {what}, not {str(result)[:60]}")
        if array.shape != shape:
            raise HicbayesError(f"{self} must return the shape {shape} for {what}, not {array.shape}")
        for value in array[~(np.isfinite(array) & (array >= least))][:1]:
            raise HicbayesError(f"{self} has returned {value:g} for {what}, which it cannot be")
        return array


@functools.cache
def _load(plugin: Plugin, fingerprint: str) -> Any:
    """Compiled from the text, since Python's own cache misses an edit within the same second."""
    module, folder = types.ModuleType(f"own_{fingerprint}"), str(plugin.file.parent)
    module.__file__, sys.modules[module.__name__] = str(plugin.file.absolute()), module
    for file in plugin.contents(whole=True):  # a module beside it may have been edited too
        if Path(getattr(sys.modules.get(file.stem), "__file__", None) or "").absolute() == file.absolute():
            del sys.modules[file.stem]
    sys.path.append(folder)
    with plugin.running():
        exec(compile(plugin.file.read_bytes(), plugin.file, "exec"), vars(module))
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
    if not callable(found := getattr(module, plugin.name, None)):
        raise HicbayesError(f"{plugin.file} has no function or class {plugin.name}{suggestion(plugin.name, own)}")
    with plugin.running():
        found = found() if inspect.isclass(found) else found
    if not callable(found):
        raise HicbayesError(f"{plugin} is a class without the method __call__")
    return found

"""Numbers that record the arithmetic done on them, and print it as straight-line C."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# A float, a NumPy array or a Symbol: per-cell functions work on all three.
type Real = Any

_C_FORMS: dict[np.ufunc, str] = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.negative: "-{}",
    np.absolute: "fabsf({})",
    np.sqrt: "sqrtf({})",
    np.minimum: "MIN({}, {})",
    np.maximum: "MAX({}, {})",
    np.trunc: "(float)(int){}",
}
_COMMUTATIVE = (np.add, np.multiply)


class Program:
    """Assignments in which no expression appears twice."""

    def __init__(self) -> None:
        self._symbols: dict[str, Symbol] = {}

    def define(self, form: str, *operands: Real, c_type: str = "float") -> "Symbol":
        expression = form.format(*map(c_text, operands))
        if expression not in self._symbols:
            inputs = tuple(operand for operand in operands if isinstance(operand, Symbol))
            self._symbols[expression] = Symbol(self, f"v{len(self._symbols)}", c_type, expression, inputs)
        return self._symbols[expression]


class Symbol(NDArrayOperatorsMixin):
    def __init__(self, program: Program, name: str, c_type: str, expression: str, inputs: tuple["Symbol", ...]):
        self.program, self.name, self.c_type, self.expression, self.inputs = program, name, c_type, expression, inputs

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Real, **options: Any) -> Real:
        if ufunc is np.power and not isinstance(operands[1], Symbol) and operands[1] == 2:
            return self * self
        if ufunc is np.divide and isinstance(operands[0], Symbol):
            # Divisions are slow, and this way all those by the same number share one.
            return operands[0] * (1 / operands[1])
        if ufunc not in _C_FORMS or method != "__call__" or options:
            raise TypeError(f"a kernel cannot use numpy.{ufunc.__name__} in this way")
        if ufunc in _COMMUTATIVE:
            operands = tuple(sorted(operands, key=c_text))
        return self.program.define(_C_FORMS[ufunc], *operands)

    def __bool__(self) -> bool:
        raise TypeError("a kernel cannot branch on a cell's values: use numpy.minimum or numpy.maximum")


def needed_for(values: Iterable[Real], known: set[str]) -> Iterator[Symbol]:
    """What these values depend on, each just before its first use, which saves registers. It adds them to `known`."""
    for value in values:
        if isinstance(value, Symbol) and value.name not in known:
            known.add(value.name)
            yield from needed_for(value.inputs, known)
            yield value


def assignments(targets: dict[str, Real]) -> str:
    """C statements that give each target its value."""
    known: set[str] = set()
    lines = []
    for target, value in targets.items():
        lines += [f"const {one.c_type} {one.name} = {one.expression};" for one in needed_for([value], known)]
        lines.append(f"{target} = {c_text(value)};")
    return "\n".join(lines)


def c_text(value: Real) -> str:
    return value.name if isinstance(value, Symbol) else f"({float(value)!r}f)"

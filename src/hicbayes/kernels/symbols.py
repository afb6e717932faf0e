"""Numbers that record the arithmetic done on them, and print it as straight-line C."""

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
    """A list of assignments in which no expression appears twice."""

    def __init__(self) -> None:
        self._symbols: dict[str, Symbol] = {}

    def define(self, form: str, *operands: Real, c_type: str = "float") -> "Symbol":
        expression = form.format(*map(c_text, operands))
        if expression not in self._symbols:
            inputs = tuple(operand for operand in operands if isinstance(operand, Symbol))
            self._symbols[expression] = Symbol(self, f"v{len(self._symbols)}", c_type, expression, inputs)
        return self._symbols[expression]

    def lines(self, results: list[Real]) -> list[str]:
        """The assignments that the results depend on, in the order made."""
        needed = {result.name for result in results if isinstance(result, Symbol)}
        kept = []
        for symbol in reversed(self._symbols.values()):
            if symbol.name in needed:
                needed.update(operand.name for operand in symbol.inputs)
                kept.append(f"const {symbol.c_type} {symbol.name} = {symbol.expression};")
        return kept[::-1]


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


def c_text(value: Real) -> str:
    return value.name if isinstance(value, Symbol) else f"({float(value)!r}f)"

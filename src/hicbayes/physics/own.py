"""A user's initial state and viscosity, behind the interfaces of the built-in ones. See docs/parts.md."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from hicbayes.kernels.device import Array
from hicbayes.physics.initial.base import HOLDS, InitialState
from hicbayes.physics.medium.viscosities import Viscosity
from hicbayes.physics.nuclei.collisions import Collisions
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import Parameter, Point
from hicbayes.support.errors import HicbayesError, suggestion
from hicbayes.support.plugins import Plugin
from hicbayes.support.settings import Settings


class _Details(Settings):
    prior: tuple[float, float] | None = None
    limits: tuple[float, float] = (-1e300, 1e300)
    symbol: str = ""
    unit: str = ""
    meaning: str = ""


def _parameters_of(plugin: Plugin, arguments: tuple[str, ...]) -> tuple[Parameter, ...]:
    """Each argument after those that hicbayes passes is a parameter."""
    function = plugin.load()
    signature, details = list(inspect.signature(function).parameters.values()), getattr(function, "parameters", {})
    if len(signature) < len(arguments):
        raise HicbayesError(f"{plugin} must take ({', '.join(arguments)}), and then its parameters")
    defaults = {one.name: one.default for one in signature[len(arguments) :]}
    for name in set(details) - set(defaults):
        raise HicbayesError(f"{plugin} describes {name!r}, which is none of its arguments{suggestion(name, defaults)}")
    found = []
    for name, default in defaults.items():
        if not isinstance(default, int | float):
            raise HicbayesError(f"{plugin}: after ({', '.join(arguments)}), {name} needs a number as its default")
        try:
            found.append(Parameter(name, float(default), **_Details.model_validate(details.get(name, {})).model_dump()))
        except ValidationError as error:
            problem = error.errors()[0]
            raise HicbayesError(
                f"{plugin}: in the parameter {name}, {'.'.join(map(str, problem['loc']))}: {problem['msg']}. "
                f"It takes a dict of {', '.join(_Details.model_fields)}"
            ) from None
    return tuple(found)


class Collision(NamedTuple):
    """One event, as a user's initial state gets it."""

    system: System
    impact_parameter: float  # fm
    projectile: np.ndarray  # [nucleon, (x, y)], fm
    target: np.ndarray
    projectile_participants: np.ndarray  # [nucleon]: whether it passes within sqrt(sigma_NN/pi) of the other's
    target_participants: np.ndarray


class OwnInitialState(InitialState):
    def __init__(self, plugin: Plugin):
        self._plugin, self._function, self.label = plugin, plugin.load(), plugin.name
        self._parameters = _parameters_of(plugin, ("collision", "x", "y", "rng"))
        self.holds = getattr(self._function, "holds", "energy")
        if self.holds not in HOLDS:
            raise HicbayesError(f"{plugin}: `holds` is {self.holds!r}{suggestion(str(self.holds), HOLDS)}")

    def parameters(self, energy: float) -> tuple[Parameter, ...]:
        return self._parameters

    def half_width(self, collisions: Collisions, p: Point) -> float:
        return getattr(self._function, "half_width", 14.0)

    def profile(self, collisions: Collisions, p: Point, axis: Array) -> Array:
        x, y = np.meshgrid(*[axis if isinstance(axis, np.ndarray) else axis.get()] * 2, sparse=True)
        values, profiles = {one.name: p[one.name] for one in self._parameters}, []
        for b, seed, *sides in zip(
            collisions.impact_parameter, collisions.seed, *collisions.sides(), *collisions.sides(True), strict=True
        ):
            collision = Collision(collisions.system, float(b), *(side.copy() for side in sides))
            with self._plugin.running():
                result = self._function(collision, x.copy(), y.copy(), np.random.default_rng(seed), **values)
            profiles.append(self._plugin.checked(result, (y.size, x.size), f"a profile [y, x] at {Point(values)}", 0))
        return np.asarray(profiles, np.float32, like=axis)


class OwnViscosity(Viscosity):
    def __init__(self, plugin: Plugin):
        self._plugin, self._function, self.label = plugin, plugin.load(), f"{plugin.name}'s"
        self.parameters = _parameters_of(plugin, ("temperature",))

    def _at(self, temperature: np.ndarray, values: Point) -> list[np.ndarray]:
        with self._plugin.running():
            result = self._function(temperature.copy(), **values)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise HicbayesError(f"{self._plugin} must return two values, eta/s and zeta/s")
        return [
            self._plugin.checked(
                np.full(temperature.shape, curve) if np.ndim(curve) == 0 else curve,
                temperature.shape,
                f"{name} from {temperature.min():.3g} to {temperature.max():.3g} GeV at {values}",
                least=0,
            )
            for name, curve in zip(("eta/s", "zeta/s"), result, strict=True)
        ]

    def curves(self, temperature: np.ndarray, p: Point, xp: Any = np) -> tuple[Any, Any]:
        """The user's function gets one point at a time."""
        shape = np.broadcast_shapes(*map(np.shape, p.values()))
        columns = {one.name: np.broadcast_to(p[one.name], shape) for one in self.parameters}
        points = (Point({name: float(own[place]) for name, own in columns.items()}) for place in np.ndindex(shape))
        eta, zeta = np.swapaxes([self._at(temperature, point) for point in points], 0, 1)
        return eta.reshape(*shape[:-1], -1), zeta.reshape(*shape[:-1], -1)

"""Priors as a config gives them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, model_serializer, model_validator

from hicbayes.physics.priors import LEVELS, Shaped
from hicbayes.support.errors import HicbayesError, suggestion
from hicbayes.support.settings import Settings

_DISTRIBUTIONS = {"normal": "norm", "gaussian": "norm", "log-uniform": "loguniform", "log_uniform": "loguniform"}
_ARGUMENTS = {"mean": "loc", "mu": "loc", "sd": "scale", "std": "scale", "sigma": "scale"}  # of a normal one
_GROUPS = {"model", "coefficients", "collisions", "nucleus"}  # that a parameter's name may repeat from its key
_LEAST_MASS = 1e-6  # of a distribution, within its range


def by_parameter(given: Any, prefix: str = "") -> Any:
    """Flat, however it is nested, so that {XeXe5440: {beta_2: 0}} and model.tau_0 name XeXe5440.beta_2 and tau_0."""
    if not isinstance(given, Mapping):
        return given
    flat: dict[str, Any] = {}
    for key, value in given.items():
        if isinstance(value, Mapping) and not {"distribution", "range"} & value.keys():
            flat |= by_parameter(value, f"{prefix}{key}.")
        else:
            flat[".".join(part for part in f"{prefix}{key}".split(".") if part not in _GROUPS)] = value
    return flat


class Prior(Settings):
    """Further keys are the arguments of the distribution."""

    model_config = Settings.model_config | ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    range: tuple[float, float] | None = None
    distribution: str = "uniform"

    @model_validator(mode="before")
    @classmethod
    def _from_range(cls, given: Any) -> Any:
        if isinstance(given, Mapping | Prior):
            return given
        return {"range": given if isinstance(given, list | tuple) else (given, given)}

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.range and self.range[0] > self.range[1]:
            raise ValueError(f"is reversed: write [{self.range[1]:g}, {self.range[0]:g}]")
        return self

    @model_serializer(mode="wrap")
    def _as_typed_in(self, whole: Any) -> Any:
        return whole(self)["range"] if self.distribution == "uniform" and self.range else whole(self)

    def _frozen(self, low: float, high: float) -> Any:
        import scipy.stats  # half a second, which a uniform prior need not pay

        name, arguments = (
            _DISTRIBUTIONS.get(self.distribution.lower(), self.distribution.lower()),
            self.model_extra or {},
        )
        known = {key: one for key, one in vars(scipy.stats).items() if isinstance(one, scipy.stats.rv_continuous)}
        if name not in known:
            raise HicbayesError(
                f"scipy.stats has no distribution {name!r}{suggestion(name, [*_DISTRIBUTIONS, *known])}"
            )
        if name == "norm":
            arguments = {_ARGUMENTS.get(key, key): value for key, value in arguments.items()}
            if len(arguments) < 2:
                raise HicbayesError("a normal prior needs `mean` and `sd`")
        try:
            return known[name](**arguments or ({"a": low, "b": high} if name == "loguniform" else {}))
        except TypeError:
            wanted = ", ".join(filter(None, [known[name].shapes, "loc", "scale"]))
            raise HicbayesError(
                f"{self.distribution} takes {wanted}, not {', '.join(arguments) or 'nothing'}"
            ) from None

    def within(self, low: float, high: float) -> tuple[float, float]:
        """The distribution, cut to this range."""
        if low == high or (self.distribution == "uniform" and not self.model_extra):
            return low, high
        frozen = self._frozen(low, high)
        first, last = frozen.cdf([low, high])
        if not last - first > _LEAST_MASS:
            raise HicbayesError(f"this {self.distribution} has no weight from {low:g} to {high:g}: check its arguments")
        quantiles = np.clip(frozen.ppf(first + LEVELS * (last - first)), low, high)
        words = ", ".join([self.distribution, *(f"{key} {value:g}" for key, value in (self.model_extra or {}).items())])
        return Shaped(low, high, quantiles, words)

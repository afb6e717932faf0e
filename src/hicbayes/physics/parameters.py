"""The 15 parameters of the model: symbols, units, the paper's priors (Table 2) and its medians (Table 4, 20%)."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_numbers, value))
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+\.?\d*[eE]\+?\d+", value) else value


class Settings(BaseModel):
    """Base of every group of settings: immutable, finite, and with no unknown key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any) -> Any:
        """YAML reads a key without a value as None, and 1e3 as text."""
        if not isinstance(values, Mapping):
            return values
        fields = cls.model_fields
        return {
            key: value if key not in fields or key == "name" else _numbers(value)
            for key, value in values.items()
            if not (value is None and key in fields and isinstance(fields[key].default, BaseModel | dict | tuple))
        }


def _parameter(median: float, prior: tuple[float, float], symbol: str, unit: str = "", **limits: Any) -> Any:
    return Field(median, title=symbol, json_schema_extra={"prior": list(prior), "unit": unit}, **limits)


# The priors of these two are on their ratios to eta_over_s_min.
RATIOS = {"c_kn": "c_kn_ratio", "c_r": "c_r_ratio"}


class Parameters(Settings):
    """One point of parameter space. The limits are those of the model, and are wider than the priors."""

    k_sat: float = _parameter(0.53, (0.2, 1.0), r"K_\mathrm{sat}", ge=0.05, le=5)
    """Scale of the saturation condition, which sets the initial energy."""
    sigma_n: float = _parameter(0.38, (0.35, 0.60), r"\sigma_n", "fm", ge=0.2, le=1.5)
    """Gaussian width of a nucleon."""
    t_h: float = _parameter(0.178, (0.120, 0.250), "T_H", "GeV", ge=0.09, le=1)
    """Temperature below which eta/s rises again."""
    eta_over_s_min: float = _parameter(0.15, (0.08, 0.22), r"(\eta/s)_\mathrm{min}", ge=0, le=1)
    """Shear viscosity over entropy density on its plateau."""
    p_h: float = _parameter(8.4, (2.0, 10.0), "P_H", ge=1, le=15)
    """Power of the hadronic rise of eta/s."""
    delta_eta_over_s_h: float = _parameter(0.3, (0.1, 1.5), r"\Delta(\eta/s)_H", ge=0, le=10)
    """Size of that rise at 80 MeV."""
    s_q: float = _parameter(1.3, (0.0, 3.0), "S_Q", "1/GeV", ge=0, le=10)
    """Slope of eta/s in the plasma, above the plateau."""
    w_min: float = _parameter(0.183, (0.0, 0.300), r"W_\mathrm{min}", "GeV", ge=0, le=2)
    """Width of the plateau of eta/s."""
    zeta_over_s_max: float = _parameter(0.09, (0.0, 0.15), r"(\zeta/s)_\mathrm{max}", ge=0, le=1)
    """Height of the peak of bulk viscosity over entropy density."""
    t_zeta_max: float = _parameter(0.223, (0.180, 0.350), r"T^{\zeta/s}_\mathrm{max}", "GeV", ge=0.05, le=1)
    """Temperature of that peak."""
    a_zeta: float = _parameter(-0.7, (-2.0, 0.0), r"a_{\zeta/s}", ge=-5, le=5)
    """Asymmetry of that peak; below 0 its hot side is wider."""
    zeta_width: float = _parameter(0.060, (0.010, 0.100), r"(\zeta/s)_\mathrm{width}", "GeV", ge=0.001, le=1)
    """Width of that peak."""
    t_chem: float = _parameter(0.148, (0.135, 0.165), r"T_\mathrm{chem}", "GeV", ge=0.1, le=0.165)
    """Temperature of chemical freeze-out."""
    c_kn: float = _parameter(1.4, (2.0, 15.0), r"C_\mathrm{Kn}", gt=0, le=20)
    """Knudsen number at which the fluid decouples."""
    c_r: float = _parameter(0.7, (0.5, 7.5), "C_R", gt=0, le=20)
    """Relaxation time over the size of the fluid at which it decouples."""

    @model_validator(mode="before")
    @classmethod
    def _accept_ratios(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        values = dict(values)
        for name, ratio in RATIOS.items():
            if ratio in values:
                if name in values:
                    raise ValueError(f"give {name} or {ratio}, not both")
                minimum = values.get("eta_over_s_min", cls.model_fields["eta_over_s_min"].default)
                try:
                    values[name] = float(values.pop(ratio)) * float(minimum)
                except (TypeError, ValueError):
                    raise ValueError(
                        f"{ratio} and eta_over_s_min take one number each. A range belongs under priors"
                    ) from None
        return values

    @classmethod
    def from_vector(cls, vector: Any) -> Self:
        """The point whose design variables, in the order of VARIABLES, are these."""
        return cls.model_validate(dict(zip(VARIABLES, map(float, vector), strict=True)))

    def vector(self) -> list[float]:
        values = self.model_dump()
        if self.eta_over_s_min == 0:  # an ideal fluid has no ratios
            return [float("nan") if name in RATIOS else value for name, value in values.items()]
        return [value / self.eta_over_s_min if name in RATIOS else value for name, value in values.items()]


class Variable(NamedTuple):
    """A coordinate of the design: a parameter, or its ratio to eta_over_s_min."""

    symbol: str  # LaTeX
    unit: str
    prior: tuple[float, float]


def _variable(name: str) -> Variable:
    field: Any = Parameters.model_fields[name]
    symbol = field.title + (r"/(\eta/s)_\mathrm{min}" if name in RATIOS else "")
    return Variable(symbol, field.json_schema_extra["unit"], tuple(field.json_schema_extra["prior"]))


VARIABLES = {RATIOS.get(name, name): _variable(name) for name in Parameters.model_fields}

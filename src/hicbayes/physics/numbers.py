"""The numbers among the settings of a model, a system and a nucleus. Any of them can be made a parameter."""

import math
from typing import Any

from pydantic import ValidationError

from hicbayes.physics.model import Coefficients, Model
from hicbayes.physics.nuclei.shapes import Nucleus, element_of
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import Parameter, ParameterSpace, Point
from hicbayes.support.errors import HicbayesError
from hicbayes.support.settings import Settings

SIDES = ("projectile", "target")
# Each with its symbol and its unit.
_OF_MODEL = {
    "tau_0": (r"\tau_0", "fm"),
    "t_freeze_out": (r"T_\mathrm{fo}", "GeV"),
    "t_floor": (r"T_\mathrm{floor}", "GeV"),
}
COEFFICIENTS = {
    "tau_pi": (r"b_\pi", ""),
    "tau_Pi": (r"b_\Pi", ""),
    "delta_pipi": (r"\delta_{\pi\pi}", ""),
    "tau_pipi": (r"\tau_{\pi\pi}", ""),
    "lambda_piPi": (r"\lambda_{\pi\Pi}", ""),
    "vorticity": (r"c_\omega", ""),
    "phi_7": (r"\varphi_7", ""),
    "delta_PiPi": (r"\delta_{\Pi\Pi}", ""),
    "lambda_Pipi": (r"\lambda_{\Pi\pi}", ""),
}
OF_NUCLEUS = {
    "radius": ("R", "fm"),
    "diffuseness": ("a", "fm"),
    "beta_2": (r"\beta_2", ""),
    "beta_3": (r"\beta_3", ""),
    "beta_4": (r"\beta_4", ""),
    "gamma": (r"\gamma", "degrees"),
    "w": (r"w_\mathrm{WS}", ""),
    "neutron_radius": ("R_n", "fm"),
    "neutron_diffuseness": ("a_n", "fm"),
}
OF_SYSTEM = ("sigma_nn", "d_min")
D_MIN = Parameter(
    "d_min", 0.0, None, r"d_\mathrm{min}", "fm", "Least distance between two nucleons of a nucleus.", (0, 2)
)
SIGMA_NN = Parameter(
    "sigma_nn", 70.0, None, r"\sigma_\mathrm{NN}", "mb", "Inelastic nucleon-nucleon cross section.", (10, 150)
)


def _as_parameters(settings: Settings, names: dict[str, tuple[str, str]]) -> list[Parameter]:
    found = []
    for name, (symbol, unit) in names.items():
        field = type(settings).model_fields[name]
        bounds = {key: getattr(one, key) for one in field.metadata for key in ("ge", "gt", "le") if hasattr(one, key)}
        limits = bounds.get("ge", bounds.get("gt", -math.inf)), bounds.get("le", math.inf)
        value = getattr(settings, name)  # the neutrons' shape is at first that of the protons
        value = getattr(settings, name.removeprefix("neutron_")) if value is None else value
        found.append(Parameter(name, value, None, symbol, unit, field.description or "", limits))
    return found


def of_model(model: Model) -> list[Parameter]:
    return _as_parameters(model, _OF_MODEL) + _as_parameters(model.coefficients, COEFFICIENTS)


def of_nucleus(nucleus: Nucleus) -> list[Parameter]:
    return _as_parameters(nucleus, OF_NUCLEUS) if nucleus.is_woods_saxon else []


def of_system(system: System) -> list[Parameter]:
    return [SIGMA_NN._replace(default=10 * system.sigma_nn), D_MIN]


def owners(system: System, side: str) -> list[str]:
    """The prefixes by which a parameter's name can reach one of its nuclei. Later ones are narrower, and win."""
    element = element_of(getattr(system, side))
    return ["", *[f"{element}."] * bool(element), f"{system.name}.", f"{system.name}.{side}."]


def narrowed(point: Point, system: System) -> Point:
    """As one system has it: its own parameters take the place of common ones, and those of others are left out."""
    own = {name.removeprefix(f"{system.name}."): value for name, value in point.items() if "." in name}
    plain = {name: value for name, value in (point | own).items() if "." not in name and name not in OF_NUCLEUS}
    shapes = {
        f"{side}.{name}": point[owner + name]
        for side in SIDES
        for owner in owners(system, side)
        for name in OF_NUCLEUS
        if owner + name in point and getattr(system, side).is_woods_saxon
    }
    return Point(plain | shapes)


def variables_acting_on(system: System, space: ParameterSpace) -> list[str]:
    """Those that are not another system's own, nor replaced by its own."""
    names = narrowed(Point({name: name for name in space.by_name}), system).values()
    return [
        one.variable
        for one in space.parameters
        if one.prior and (one.name in names or any(other.over == one.name for other in space.parameters))
    ]


def _changed[Group: Settings](settings: Group, changes: dict[str, Any]) -> Group:
    try:
        return type(settings).model_validate(dict(settings) | changes) if changes else settings
    except ValidationError as error:
        where = Point({name: value for name, value in changes.items() if isinstance(value, float)})
        raise HicbayesError(f"at {where}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def model_at(model: Model, p: Point) -> Model:
    coefficients: Coefficients = _changed(model.coefficients, {name: p[name] for name in COEFFICIENTS if name in p})
    changes = {name: p[name] for name in _OF_MODEL if name in p}
    return _changed(model, changes | ({} if coefficients is model.coefficients else {"coefficients": coefficients}))


def system_at(system: System, p: Point) -> System:
    """For a point that is narrowed to it."""
    projectile, target = (
        _changed(getattr(system, side), {name: p[key] for name in OF_NUCLEUS if (key := f"{side}.{name}") in p})
        for side in SIDES
    )
    sigma_nn = p.sigma_nn / 10 if "sigma_nn" in p else system.sigma_nn
    return system._replace(projectile=projectile, target=target, sigma_nn=sigma_nn, d_min=p.get("d_min", 0.0))

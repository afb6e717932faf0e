"""Which parts a model has, and their settings. The defaults are the paper's, or are explained in docs/physics.md."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hicbayes.physics import HBAR_C
from hicbayes.support.errors import suggestion
from hicbayes.support.plugins import Plugin
from hicbayes.support.settings import Settings

# Of the parts that every model has. Raise one with any change to its results, which gives all events a new name.
REVISIONS = {"hydrodynamics": 2, "freeze_out": 2, "hadrons": 2}
BUILT_IN = {
    "initial_state": ("ekrt", "trento"),
    "viscosity": ("paper", "duke", "jetscape"),
    "equation_of_state": ("s95p-pce", "s95p", "s95p-v1", "hotqcd-pce", "hotqcd"),
}


class Coefficients(Settings):
    """The pure numbers in the second-order transport coefficients of Eqs. 7-8."""

    tau_pi: float = Field(5, gt=0)
    """tau_pi in units of eta/(e+P)."""
    tau_Pi: float = Field(1 / 15, gt=0)
    """tau_Pi in units of zeta/[(1/3 - c_s^2)^2 (e+P)]."""
    delta_pipi: float = 4 / 3
    """In units of tau_pi."""
    tau_pipi: float = 10 / 7
    """In units of tau_pi."""
    lambda_piPi: float = 6 / 5
    """In units of tau_pi."""
    vorticity: float = 2
    """In units of tau_pi."""
    phi_7: float = 9 / 70
    """In units of 1/phi_7_scale."""
    phi_7_scale: Literal["pressure", "enthalpy"] = "pressure"
    """P, as in the paper, or (e+P)/4, as in MUSIC."""
    delta_PiPi: float = 2 / 3
    """In units of tau_Pi."""
    lambda_Pipi: float = 8 / 5
    """In units of (1/3 - c_s^2) tau_Pi."""


class Regulator(Settings):
    """Bounds that keep the viscous stresses finite where hydrodynamics does not apply."""

    shear: float = Field(0.8, gt=0, le=1)
    """Largest sqrt(pi^{mu nu} pi_{mu nu})/e."""
    bulk: float = Field(0.4, gt=0, le=0.5)
    """Largest |Pi|/e."""
    dilute: float = Field(1e-3, gt=0)
    """Energy density in GeV/fm^3 below which both bounds fall in proportion to e."""


class Model(Settings):
    initial_state: str = "ekrt"
    """`ekrt`, `trento`, or your own as FILE.py:NAME."""
    ekrt_edge: Literal["smooth", "linear", "power", "none"] = "smooth"
    """The form of EKRT's energy density where p_sat is below 1 GeV."""
    pre_equilibrium: Literal["none", "free_streaming"] = "none"
    """With free streaming, a profile is tau e at tau = 0, and hydrodynamics starts at tau_fs."""
    viscosity: str = "paper"
    """`paper`, `duke`, `jetscape`, or your own as FILE.py:NAME."""
    dx: float = Field(0.14, ge=0.01, le=1)
    """Grid spacing in fm, at the start."""
    coarsening: bool = True
    """Whether the spacing grows as an event becomes smooth, in steps of 3/2."""
    courant: float = Field(0.35, ge=0.01, le=0.4)
    """Time step in units of dx. Early steps are shorter, in the same proportion."""
    margin: float = Field(1.1, ge=0.5, le=20)
    """Least width in fm of the matter that is evolved around the fluid that is coupled, or may be again."""
    tau_0: float = Field(HBAR_C, ge=0.02, le=5)
    """Starting time in fm, without free streaming. The default is 1/GeV."""
    hadrons: Path | None = None
    """Your own hadrons: a folder with species.csv and decays.csv, or a file in the layout of pdg05.dat."""
    equation_of_state: str = "s95p-pce"
    """`s95p` or `hotqcd`; either with `-pce`, which is frozen at t_chem; the fit `s95p-v1`; or a table's path."""
    coefficients: Coefficients = Coefficients()
    regulator: Regulator = Regulator()
    freeze_out: Literal["dynamical", "isothermal"] = "dynamical"
    """Eqs. 12-13 below t_freeze_out, or t_freeze_out alone."""
    t_freeze_out: float = Field(0.150, ge=0.05, le=0.165)
    """Temperature in GeV above which the fluid never decouples."""
    t_floor: float = Field(0.040, ge=0.015, le=0.1)
    """Temperature in GeV below which the fluid is never coupled. In a corner of the prior nothing else stops it."""
    shear_delta_f: bool = True
    """Whether the hadrons carry the shear stress."""
    bulk_delta_f: Literal["conserving", "equilibrium", "none"] = "conserving"
    """A bulk correction that keeps the energy and the long-lived hadrons' numbers, the energy alone, or none."""
    decays: bool = True
    """Whether resonances decay. If not, the spectra are thermal."""

    @property
    def coldest_freeze_out(self) -> float:
        return self.t_floor if self.freeze_out == "dynamical" else 0.99 * self.t_freeze_out

    @field_validator("initial_state", "viscosity", "equation_of_state")
    @classmethod
    def _is_known(cls, choice: str, info: ValidationInfo) -> str:
        known, is_table = BUILT_IN[str(info.field_name)], info.field_name == "equation_of_state"
        if choice.lower() in known:
            return choice.lower()
        if not ((Path(choice).suffix or "/" in choice) if is_table else Plugin.parse(choice)):
            raise ValueError(f"{choice!r} is no {'path' if is_table else 'FILE.py:NAME'}{suggestion(choice, known)}")
        return choice

    @model_validator(mode="after")
    def _check_temperatures(self) -> Self:
        if self.coldest_freeze_out >= self.t_freeze_out:
            raise ValueError("t_floor must be below t_freeze_out")
        if self.equation_of_state == "s95p-v1" and self.coldest_freeze_out <= 0.07:
            raise ValueError("s95p-v1 does not hold below 0.07 GeV: raise t_floor, or set freeze_out to isothermal")
        return self

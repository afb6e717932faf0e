"""The specific viscosities as functions of the temperature in GeV. Parameters may be arrays, of NumPy or of JAX."""

import abc
from typing import Any

import numpy as np

from hicbayes.physics.parameters import Parameter, Point

_SHEAR_TEMPERATURES = np.array([0.05, 0.08, 0.11, 0.14, 0.17, 0.22, 0.3, 0.45])  # GeV
_BULK_TEMPERATURES = np.array([0.1, 0.13, 0.15, 0.17, 0.19, 0.22, 0.25, 0.29, 0.34, 0.42])
_HADRONIC_TEMPERATURES = np.linspace(0.04, 0.15, 45)


class Viscosity(abc.ABC):
    label: str
    parameters: tuple[Parameter, ...]
    revision = 1  # raise it with any change to the results, which gives all events a new name

    def eta_over_s(self, temperature: np.ndarray, p: Point, xp: Any = np) -> Any:
        return self.curves(temperature, p, xp)[0]

    def zeta_over_s(self, temperature: np.ndarray, p: Point, xp: Any = np) -> Any:
        return self.curves(temperature, p, xp)[1]

    @abc.abstractmethod
    def curves(self, temperature: np.ndarray, p: Point, xp: Any = np) -> tuple[Any, Any]:
        """eta/s and zeta/s, as [..., temperature] for parameters [..., 1]."""

    def features(self, p: Point, xp: Any = np) -> Any:
        """[..., feature]: the viscosities, and when the fluid decouples. Stored emulators depend on this list.

        Observables have kinks in the parameters, but are smooth in these.
        """
        groups = _HADRONIC_TEMPERATURES, _SHEAR_TEMPERATURES, _BULK_TEMPERATURES
        eta, zeta = self.curves(np.concatenate(groups), p, xp)
        first, second = np.cumsum([len(group) for group in groups[:2]])
        rise, shear, bulk = eta[..., :first] + 1e-3, eta[..., first:second], zeta[..., second:]
        # For each freeze-out condition, about the temperature at which eta/s has risen to meet it.
        limits = xp.concatenate([c / scale for c in (p.c_kn, p.c_r) for scale in (1, 3)], axis=-1)
        decoupling = (1 / (1 + (rise[..., None, :] / limits[..., None]) ** 4)).mean(-1)
        return xp.concatenate([xp.log(shear + 0.01), bulk, decoupling, xp.log(p.c_kn), xp.log(p.c_r)], axis=-1)


_MINIMUM = Parameter(
    "eta_over_s_min",
    0.15,
    (0.08, 0.22),
    r"(\eta/s)_\mathrm{min}",
    "",
    "Shear viscosity over entropy density on its plateau.",
    (0, 1),
    headline=True,
)
_HEIGHT = Parameter(
    "zeta_over_s_max",
    0.09,
    (0.0, 0.15),
    r"(\zeta/s)_\mathrm{max}",
    "",
    "Height of the peak of bulk viscosity over entropy density.",
    (0, 1),
    headline=True,
)
_PEAK = Parameter(
    "t_zeta_max", 0.223, (0.18, 0.35), r"T^{\zeta/s}_\mathrm{max}", "GeV", "Temperature of that peak.", (0.05, 1)
)
_WIDTH = Parameter(
    "zeta_width", 0.06, (0.01, 0.1), r"(\zeta/s)_\mathrm{width}", "GeV", "Width of that peak.", (0.001, 1)
)


class Paper(Viscosity):
    """Eqs. 9-11. Defaults are the paper's medians (Table 4, 20%), and priors those of its Table 2."""

    label = "the paper's"
    T_STAR = 0.08  # GeV: delta_eta_over_s_h is the rise of eta/s at this temperature
    parameters = (
        Parameter("t_h", 0.178, (0.12, 0.25), "T_H", "GeV", "Temperature below which eta/s rises again.", (0.09, 1)),
        _MINIMUM,
        Parameter("p_h", 8.4, (2.0, 10.0), "P_H", "", "Power of the hadronic rise of eta/s.", (1, 15)),
        Parameter(
            "delta_eta_over_s_h", 0.3, (0.1, 1.5), r"\Delta(\eta/s)_H", "", "Size of that rise at 80 MeV.", (0, 10)
        ),
        Parameter("s_q", 1.3, (0.0, 3.0), "S_Q", "1/GeV", "Slope of eta/s in the plasma, above the plateau.", (0, 10)),
        Parameter("w_min", 0.183, (0.0, 0.3), r"W_\mathrm{min}", "GeV", "Width of the plateau of eta/s.", (0, 2)),
        _HEIGHT,
        _PEAK,
        Parameter(
            "a_zeta",
            -0.7,
            (-2.0, 0.0),
            r"a_{\zeta/s}",
            "",
            "Asymmetry of that peak; below 0 its hot side is wider.",
            (-5, 5),
        ),
        _WIDTH,
    )

    def curves(self, temperature: np.ndarray, p: Point, xp: Any = np) -> tuple[Any, Any]:
        def hadronic_rise(t: Any) -> Any:
            return t * ((t / p.t_h) ** -p.p_h - 1)

        s_h, t_q = p.delta_eta_over_s_h / hadronic_rise(self.T_STAR), p.t_h + p.w_min
        hadronic, plasma = s_h * hadronic_rise(xp.minimum(temperature, p.t_h)), p.s_q * xp.maximum(temperature - t_q, 0)
        distance = temperature - p.t_zeta_max
        # The bound on the exponent prevents an overflow of gradients in single precision, where zeta/s is below 1e-25.
        width = 2 * p.zeta_width / (1 + xp.exp(xp.minimum(p.a_zeta * distance / p.zeta_width, 30)))
        return p.eta_over_s_min + hadronic + plasma, p.zeta_over_s_max / (1 + (distance / width) ** 2)


class Duke(Viscosity):
    """Bernhard, Moreland and Bass, Nature Physics 15, 1113, with their best fit and their priors."""

    label = "Duke's"
    T_C = 0.154  # GeV
    parameters = (
        Parameter(
            "eta_over_s_hadronic",
            0.3,
            (0.1, 0.5),
            r"(\eta/s)_\mathrm{hrg}",
            "",
            "The constant eta/s below 154 MeV.",
            (0, 2),
        ),
        _MINIMUM._replace(default=0.08, prior=(0.0, 0.2), meaning="Shear viscosity over entropy density at 154 MeV."),
        Parameter(
            "eta_over_s_slope", 1.113, (0.0, 8.0), r"(\eta/s)_\mathrm{slope}", "1/GeV", "Its slope above that.", (0, 20)
        ),
        Parameter(
            "eta_over_s_curvature",
            -0.479,
            (-1.0, 1.0),
            r"(\eta/s)_\mathrm{crv}",
            "",
            "Power of T that bends that slope.",
            (-2, 2),
        ),
        _HEIGHT._replace(default=0.052, prior=(0.0, 0.1)),
        _PEAK._replace(default=0.183, prior=(0.15, 0.2)),
        _WIDTH._replace(default=0.022, prior=(0.001, 0.1)),
    )

    def curves(self, temperature: np.ndarray, p: Point, xp: Any = np) -> tuple[Any, Any]:
        rise = p.eta_over_s_slope * (temperature - self.T_C) * (temperature / self.T_C) ** p.eta_over_s_curvature
        eta = xp.where(temperature >= self.T_C, p.eta_over_s_min + rise, p.eta_over_s_hadronic)
        return eta, p.zeta_over_s_max / (1 + ((temperature - p.t_zeta_max) / p.zeta_width) ** 2)


class Jetscape(Viscosity):
    """JETSCAPE, arXiv:2011.01430, with its best fit for Grad's delta f, and its priors."""

    label = "JETSCAPE's"
    parameters = (
        Parameter("t_kink", 0.223, (0.13, 0.3), r"T_\eta", "GeV", "Temperature of the kink in eta/s.", (0.05, 1)),
        Parameter(
            "eta_over_s_kink",
            0.096,
            (0.01, 0.2),
            r"(\eta/s)_\mathrm{kink}",
            "",
            "Shear viscosity over entropy density at the kink.",
            (0, 1),
            headline=True,
        ),
        Parameter(
            "eta_over_s_low_slope",
            -0.776,
            (-2.0, 1.0),
            r"a_\mathrm{low}",
            "1/GeV",
            "Its slope below the kink.",
            (-10, 10),
        ),
        Parameter(
            "eta_over_s_high_slope",
            0.37,
            (-1.0, 2.0),
            r"a_\mathrm{high}",
            "1/GeV",
            "Its slope above the kink.",
            (-10, 10),
        ),
        _HEIGHT._replace(default=0.133, prior=(0.01, 0.2)),
        _PEAK._replace(default=0.12, prior=(0.12, 0.3)),
        _WIDTH._replace(default=0.072, prior=(0.025, 0.15)),
        Parameter(
            "zeta_asymmetry",
            -0.122,
            (-0.8, 0.8),
            r"\lambda_\zeta",
            "",
            "Above 0, the hot side of that peak is wider.",
            (-0.99, 0.99),
        ),
    )

    def curves(self, temperature: np.ndarray, p: Point, xp: Any = np) -> tuple[Any, Any]:
        above, distance = temperature - p.t_kink, temperature - p.t_zeta_max
        eta = p.eta_over_s_kink + above * xp.where(above > 0, p.eta_over_s_high_slope, p.eta_over_s_low_slope)
        width = p.zeta_width * (1 + p.zeta_asymmetry * xp.sign(distance))
        return xp.maximum(eta, 0), p.zeta_over_s_max / (1 + (distance / width) ** 2)


VISCOSITIES = {"paper": Paper(), "duke": Duke(), "jetscape": Jetscape()}

"""Builds the parts that a model names, and collects their parameters."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hicbayes.physics import numbers
from hicbayes.physics.hadronic.lists import hadron_files
from hicbayes.physics.initial.base import InitialState
from hicbayes.physics.initial.ekrt import Ekrt
from hicbayes.physics.initial.sampling import minimum_bias
from hicbayes.physics.initial.trento import Trento
from hicbayes.physics.medium.viscosities import VISCOSITIES, Viscosity
from hicbayes.physics.model import BUILT_IN, REVISIONS, Model
from hicbayes.physics.nuclei.collisions import Collisions
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.own import OwnInitialState, OwnViscosity
from hicbayes.physics.parameters import Parameter, Point
from hicbayes.physics.prehydro import streaming
from hicbayes.support.cache import digest
from hicbayes.support.delimited import read_text
from hicbayes.support.errors import HicbayesError
from hicbayes.support.plugins import Plugin

if TYPE_CHECKING:
    from hicbayes.physics.hadronic.species import HadronTable
    from hicbayes.physics.medium.eos import EquationOfState

# The paper's medians and priors.
_T_CHEM = Parameter(
    "t_chem", 0.148, (0.135, 0.165), r"T_\mathrm{chem}", "GeV", "Temperature of chemical freeze-out.", (0.1, 0.165)
)
_FREEZE_OUT = (
    Parameter(
        "c_kn",
        1.4,
        (2.0, 15.0),
        r"C_\mathrm{Kn}",
        "",
        "Knudsen number at which the fluid decouples.",
        (1e-6, 20),
        "eta_over_s_min",
    ),
    Parameter(
        "c_r",
        0.7,
        (0.5, 7.5),
        "C_R",
        "",
        "Relaxation time over the size of the fluid at which it decouples.",
        (1e-6, 20),
        "eta_over_s_min",
    ),
)
_PLAIN_PRIORS = {"c_kn": (0.3, 2.25), "c_r": (0.075, 1.125)}  # those on the ratios, at the paper's eta_over_s_min


class Chain:
    """nuclei -> initial state -> pre-equilibrium -> hydrodynamics -> freeze-out -> hadrons."""

    def __init__(self, model: Model):
        self.model, self.streams = model, model.pre_equilibrium == "free_streaming"
        own = Plugin.parse(model.viscosity)
        self.viscosity: Viscosity = OwnViscosity(own) if own else VISCOSITIES[model.viscosity]
        self.initial_state: InitialState
        if own := Plugin.parse(model.initial_state):
            self.initial_state = OwnInitialState(own)
        elif model.initial_state == "trento":
            self.initial_state = Trento("tau_energy" if self.streams else "entropy")
        else:
            self.initial_state = Ekrt(model.tau_0, model.ekrt_edge)
        if self.streams and self.initial_state.holds == "entropy":
            raise HicbayesError(f"{model.initial_state} holds an entropy, and only an energy can stream freely")

    def medium_parameters(self) -> list[Parameter]:
        """Of the viscosities and the dynamical freeze-out, which act only through `Viscosity.features`."""
        found = list(self.viscosity.parameters)
        for one in _FREEZE_OUT:
            one = one if self.model.viscosity == "paper" else one._replace(prior=_PLAIN_PRIORS[one.name], over="")
            found.append(one if self.model.freeze_out == "dynamical" else one._replace(prior=None))
        return found

    def parameters(self, energy: float) -> list[Parameter]:
        """All that the parts declare, at sqrt(s_NN) in GeV. One that has no effect in this model has no prior."""
        *viscosity, c_kn, c_r = self.medium_parameters()
        t_chem = _T_CHEM if self.model.equation_of_state in ("s95p-pce", "hotqcd-pce") else _T_CHEM._replace(prior=None)
        found = [
            *self.initial_state.parameters(energy),
            *streaming.PARAMETERS * self.streams,
            *viscosity,
            t_chem,
            c_kn,
            c_r,
        ]
        names = [one.name for one in found]
        for name in (
            name for name in names if names.count(name) > 1 or name in numbers.OF_NUCLEUS or hasattr(dict, name)
        ):
            raise HicbayesError(f"the name of the parameter {name} is taken: give yours another")
        return found

    @property
    def revisions(self) -> dict[str, int]:
        own = {"initial_state": self.initial_state.revision, "viscosity": self.viscosity.revision}
        return REVISIONS | own | ({"pre_equilibrium": streaming.REVISION} if self.streams else {})

    def collisions(self, system: System, p: Point, count: int, seed: Sequence[int]) -> Collisions:
        """A minimum-bias sample, at a point that is narrowed to the system."""
        return minimum_bias(self.initial_state, numbers.system_at(system, p), p, count, seed)

    def equation_of_state(self, hadrons: "HadronTable", p: Point) -> "EquationOfState":
        from hicbayes.physics.medium import eos, lattice, table  # SciPy, which a dry run need not wait for

        name = self.model.equation_of_state
        if name not in BUILT_IN["equation_of_state"]:
            return table.read_equation_of_state(Path(name), hadrons)
        if name == "s95p-v1":
            return lattice.analytic_s95p()
        equilibrium = (lattice.equilibrium_hotqcd if name.startswith("hotqcd") else lattice.equilibrium_s95p)(hadrons)
        return eos.frozen(equilibrium, hadrons, p.t_chem) if name.endswith("-pce") else equilibrium

    def features(self, p: Point) -> np.ndarray:
        """[..., feature], from a narrowed point of arrays [..., 1]: all that acts once the profile is given."""
        accounted = [*self.initial_state.parameters(1000), *self.medium_parameters()]
        settings = {one.name for one in numbers.of_model(self.model)}
        passed_over = {one.name for one in accounted} - settings | set(numbers.OF_SYSTEM)
        others = [value for name, value in sorted(p.items()) if name not in passed_over and "." not in name]
        return np.concatenate([self.viscosity.features(p), *others], axis=-1)


def files_read_by(model: Model) -> list[str]:
    """For each of a user's parts and tables, a hash of its name and its content, but not of its path."""
    plugins = [plugin for text in (model.initial_state, model.viscosity) if (plugin := Plugin.parse(text))]
    tables = hadron_files(model.hadrons) if model.hadrons else []
    tables += [Path(model.equation_of_state)] * (model.equation_of_state not in BUILT_IN["equation_of_state"])
    return [*(plugin.fingerprint() for plugin in plugins), *(digest(read_text(path)) for path in tables)]


@functools.lru_cache(maxsize=8)
def _chain(model: Model, *fingerprints: str) -> Chain:
    return Chain(model)


def chain_of(model: Model) -> Chain:
    """The same object, until a user's file is edited."""
    return _chain(model, *files_read_by(model))

"""From what a file holds and what the user says of it to an energy density. The two must agree."""

import math
from typing import NamedTuple

import numpy as np

from hicbayes.physics.collision import Matter
from hicbayes.physics.hydro.medium import LARGEST_ENERGY_DENSITY
from hicbayes.physics.model import Model
from hicbayes.profiles.profile import Profile
from hicbayes.support.errors import HicbayesError

_AGREEMENT = 0.01  # relative, which allows for coordinates with three digits
CUT_OFF = 0.02  # of the peak: more at the edge means that the grid was too small


class Reading(NamedTuple):
    """What the command line says of all profiles."""

    entropy: float | None  # the grid, times this, is tau s in fm^-2
    energy: float | None  # or e in GeV/fm^3
    x_first: bool


def require_same_grid(profile: Profile, model: Model) -> None:
    for what, own, used in ("spacing", profile.dx, model.dx), ("time", profile.tau, model.tau_0):
        if own is not None and not math.isclose(own, used, rel_tol=_AGREEMENT):
            option = "--dx" if what == "spacing" else "model.tau_0"
            raise HicbayesError(
                f"{profile.name} has the {what} {own:g} fm, not {used:g}. Leave out {option}, and run only profiles of "
                f"one {what} together"
            )


def as_energy(profile: Profile, reading: Reading, matter: Matter) -> Profile:
    """As [y, x]: e in GeV/fm^3, or for free streaming tau e in GeV/fm^2."""
    eos, model = matter.eos, matter.model
    require_same_grid(profile, model)
    if reading.x_first and profile.oriented:
        raise HicbayesError(f"the format of {profile.name} already says which axis is x: leave out --order")
    density = profile.density.T if reading.x_first else profile.density
    if matter.chain.streams:
        if reading.entropy is not None or profile.holds == "energy":
            cause = (
                f"{profile.name} holds e at a later time" if profile.holds == "energy" else "--entropy gives an entropy"
            )
            raise HicbayesError(f"free streaming starts from tau e at tau = 0, but {cause}: use one or the other")
        return profile._replace(density=(reading.energy or 1) * density, holds="tau_energy")
    if reading.entropy is not None:
        if profile.holds == "energy":
            raise HicbayesError(f"{profile.name} holds an energy density: leave out --entropy")
        density = eos.energy_at_entropy(reading.entropy * density / model.tau_0)
    elif profile.holds == "entropy" and reading.energy is None:
        raise HicbayesError(
            f"{profile.name} holds a thickness or an entropy, not an energy density. Give --entropy NORM, or "
            "--energy NORM to take it as one all the same"
        )
    elif reading.energy is not None:
        density = reading.energy * density
        if profile.motion is not None:
            profile = profile._replace(motion=profile.motion * np.array([1, 1, *[reading.energy] * 4])[:, None, None])
    if density.max() > LARGEST_ENERGY_DENSITY:
        raise HicbayesError(
            f"{profile.name} exceeds {LARGEST_ENERGY_DENSITY:g} GeV/fm^3, the end of the tables: check its unit"
        )
    return profile._replace(density=density, holds="energy")


def edge_over_peak(density: np.ndarray) -> float:
    return max(density[[0, -1]].max(), density[:, [0, -1]].max()) / max(density.max(), 1e-300)

"""Tries the user's own code and tables before any job runs, so that a dry run finds their faults."""

from typing import TYPE_CHECKING

import numpy as np

from hicbayes.config import Campaign
from hicbayes.experiment.measurements import series_of
from hicbayes.kernels.device import CPU
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.initial.base import profiles_of
from hicbayes.physics.model import BUILT_IN
from hicbayes.physics.parameters import Point
from hicbayes.physics.priors import prior_box
from hicbayes.support.errors import HicbayesError

if TYPE_CHECKING:
    import xarray as xr

_TEMPERATURES = np.geomspace(0.012, 1.2, 200)  # GeV: all that the tables of hydrodynamics span
_MADE_UP_EVENTS = 200


def _made_up_events(campaign: Campaign, point: Point) -> "xr.Dataset":
    """With every array of real ones, but no hydrodynamics."""
    from hicbayes.events.simulation import outcomes_dataset, with_collisions
    from hicbayes.physics.collision import Outcome
    from hicbayes.physics.evolution import History
    from hicbayes.physics.hadronic.boost import HARMONICS, PT

    hadrons, rng, outcomes = load_hadrons(campaign.model.hadrons), np.random.default_rng(0), []
    for size in np.geomspace(1e4, 10, _MADE_UP_EVENTS):
        shapes = size * PT * np.exp(-np.hypot(PT, hadrons.mass[hadrons.final_charged, None]) / rng.normal(0.25, 0.005))
        flow = np.r_[1, rng.normal(0, 0.03, (len(HARMONICS) - 1, 2)) @ [1, 1j]]
        outcomes.append(
            Outcome(shapes[:, None] * flow[:, None], shapes, History(*np.array([10, size, 0.01, 0.01])), size, 0, [])
        )
    collisions = campaign.chain.collisions(campaign.system(campaign.systems[0]), point, len(outcomes), [0])
    return with_collisions(
        outcomes_dataset(outcomes, [point] * len(outcomes), hadrons), collisions, [0] * len(outcomes)
    )


def _try_observables(campaign: Campaign) -> None:
    from hicbayes.observables.classes import class_averages
    from hicbayes.observables.cuts import sample_of

    system = campaign.systems[0]
    series = [one._replace(classes=((0, 50),)) for one in series_of(system, campaign) if one.own]
    class_averages(sample_of(_made_up_events(campaign, campaign.point_in(system)), series), series)


def _try_symbols(campaign: Campaign) -> None:
    """One that Matplotlib cannot set would stop the report, at the very end."""
    from matplotlib.mathtext import MathTextParser

    symbols = {one.name: one.latex for one in campaign.space.parameters}
    for name, symbol in (symbols | {name: one.symbol for name, one in campaign.catalogue.items()}).items():
        try:
            MathTextParser("path").parse(f"${symbol}$")
        except ValueError:
            raise HicbayesError(f"the symbol {symbol!r} of {name} is no formula: write LaTeX, without $") from None


def try_own_parts(campaign: Campaign, corners: bool = True) -> None:
    """At the config's point, and at both far corners of the design."""
    if campaign.tables:
        return
    model, chain, space = campaign.model, campaign.chain, campaign.space
    is_own = {part: getattr(model, part) not in names for part, names in BUILT_IN.items()}
    points = [space.point(), *map(space.at, prior_box(space.ranges) if corners else ())]
    if model.hadrons:
        load_hadrons(model.hadrons)
    if is_own["equation_of_state"]:
        chain.equation_of_state(load_hadrons(model.hadrons), points[0])
    for name in campaign.systems:
        for point in (campaign.point_in(name, point) for point in points):
            if is_own["viscosity"]:
                chain.viscosity.curves(_TEMPERATURES, point)
            if model.initial_state != "ekrt":
                collisions = chain.collisions(campaign.system(name), point, 3, [0])
                list(profiles_of(chain.initial_state, collisions, point, model.dx, CPU, CPU.batch_cells))
    if campaign.observables.own:
        _try_observables(campaign)
    if is_own["viscosity"] or is_own["initial_state"] or campaign.observables.own:
        _try_symbols(campaign)

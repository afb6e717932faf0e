"""What `import hicbayes` offers. See docs/python.md."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from hicbayes.campaign.finished import FinishedCampaign
from hicbayes.config import Campaign, load
from hicbayes.config.loading import with_a_model
from hicbayes.events import simulation
from hicbayes.experiment.measurements import series_of
from hicbayes.kernels.device import CPU
from hicbayes.observables.classes import observables_table
from hicbayes.physics.seeds import blocks, require_sizes
from hicbayes.profiles.evolving import evolve_in_parts, matter_for, survey
from hicbayes.profiles.profile import Profile, checked_grid
from hicbayes.profiles.reading import Reading, as_energy
from hicbayes.store.files import join_events
from hicbayes.support.errors import HicbayesError

type Settings = Mapping[str, Any] | None  # with the keys of --set
type File = str | os.PathLike[str] | None


def _campaign(config: File, settings: Settings, **fixed: Any) -> Campaign:
    changes = {**(settings or {}), **{key: value for key, value in fixed.items() if value is not None}}
    return with_a_model(load(Path(config) if config else None, settings=changes))


def _labelled(events: xr.Dataset, campaign: Campaign) -> xr.Dataset:
    return events.assign_attrs(config=campaign.model_dump_json())


def simulate(
    system: str | None = None, events: int = 400, settings: Settings = None, *, config: File = None, cores: int = 1
) -> xr.Dataset:
    """Minimum-bias full events at one parameter point: those that `hicbayes simulate` writes."""
    campaign = _campaign(config, settings, systems=system)
    require_sizes(events, cores)
    name = campaign.systems[0]
    runs = [
        simulation.Run(block, campaign.point_in(name))
        for block in blocks(campaign.system(name), int(events), campaign.seed, "simulate")
    ]
    return _labelled(simulation.simulate(runs, campaign.model, campaign.device, cores), campaign)


def evolve(
    profiles: ArrayLike,
    dx: float,
    settings: Settings = None,
    *,
    entropy: float | None = None,
    config: File = None,
    cores: int = 1,
) -> xr.Dataset:
    """Full events from one profile [y, x] or from several, with the spacing `dx` in fm.

    A profile is e in GeV/fm^3 at model.tau_0, or with free streaming tau e in GeV/fm^2. Times `entropy`, it is tau s.
    """
    campaign = _campaign(config, {**(settings or {}), "model.dx": dx})
    matter, reading = matter_for(campaign, CPU), Reading(entropy, None, False)
    try:
        given: Any = profiles
        grids = [checked_grid(np.asarray(grid)) for grid in (given if np.ndim(given[0]) == 2 else [given])]
    except (ValueError, TypeError, IndexError) as error:
        raise HicbayesError(f"profiles: {error}") from None
    if not (cores >= 1 and (entropy is None or entropy > 0)):
        raise HicbayesError("entropy and cores must be positive numbers")
    ready = [as_energy(Profile(f"profile {number}", grid), reading, matter) for number, grid in enumerate(grids)]
    return _labelled(join_events(evolve_in_parts(ready, survey(ready, matter), campaign, cores)), campaign)


def class_averages(events: xr.Dataset) -> pd.DataFrame:
    """Every observable by centrality, for what `simulate` or `evolve` has returned: the table of observables.csv."""
    campaign = Campaign.model_validate_json(events.attrs["config"])
    system = campaign.systems[0]
    return observables_table(system, simulation.observables_of(events, series_of(system, campaign)))


def open_campaign(folder: str | os.PathLike[str]) -> FinishedCampaign:
    """By its folder, or by its name in results/. The campaign `reference` comes with the package."""
    return FinishedCampaign(folder)

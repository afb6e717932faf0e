"""What can be wrong with a valid config once it meets its data. It is found before any job runs."""

import numpy as np

from hicbayes.campaign.plan import Plan
from hicbayes.config import Campaign
from hicbayes.errors import HicbayesError
from hicbayes.experiment.measurements import Measured, measured_series, own_systems
from hicbayes.tables import load_hadrons

LEAST_EVENTS_PER_CLASS = 2
_RESERVED = {"reference": "the results that come with hicbayes", "flow-benchmark": "the flow benchmark"}


def _refuse_yields_per_participant(campaign: Campaign, measured: dict[str, list[Measured]]) -> None:
    """A central collision makes several charged particles for each nucleon, even at the lowest energy."""
    for system, own in measured.items():
        for one in (one for one in own if one.series.observable == "dNch_deta"):
            for (low, high), value in zip(one.series.classes, one.values[:, 0], strict=True):
                if high <= 10 and value < campaign.system(system).nucleus.nucleons / 2:
                    raise HicbayesError(
                        f"{one.source}: dNch_deta = {value:g} at {low:g}-{high:g}% is too small for {system}. If it is "
                        "per pair of participants, multiply it by their number"
                    )


def _remarks(plan: Plan) -> list[str]:
    campaign = plan.campaign
    if campaign.model.hadrons:
        load_hadrons(campaign.model.hadrons)
    measured = {system: measured_series(system, campaign) for system in campaign.systems}
    remarks = [one.remark for own in measured.values() for one in own if one.remark]
    unlisted = [name for name in [*campaign.collisions, *own_systems(campaign)] if name not in campaign.systems]
    remarks += [f"{name} is not in `systems`, so it is neither fitted nor predicted" for name in unlisted]
    if not any(one.fitted.any() for own in measured.values() for one in own):
        raise HicbayesError("; ".join(["no measurement is left to fit: check systems, series and data", *remarks]))
    _refuse_yields_per_participant(campaign, measured)
    sizes = {f"events.{key}": getattr(campaign.events, key) for key in ("check", "paired")}
    sizes |= {"observables.events": campaign.observables.events, "validation.events": campaign.validation.events}
    for system, own in measured.items():
        for series, *_ in own:
            width = np.diff(series.classes).min()
            needed = int(np.ceil(100 * LEAST_EVENTS_PER_CLASS / width - 1e-9))
            for key in (key for key, size in sizes.items() if 0 < size < needed):
                raise HicbayesError(
                    f"{system} {series.observable} has a class {width:g}% wide: raise {key} to {needed}, "
                    "or give wider classes under series"
                )
    return remarks


def check(plan: Plan, source: str) -> list[str]:
    """Returns remarks on data that go unused."""
    if owner := _RESERVED.get(plan.campaign.name.lower()):
        raise HicbayesError(f"{source} is not valid:\n  {plan.folder} is kept for {owner}: set another `name`")
    remarks = []
    for where, branch in {"": plan, **{f", in the scenario {k},": v for k, v in plan.scenarios.items()}}.items():
        try:
            remarks += _remarks(branch)
        except HicbayesError as error:
            raise HicbayesError(f"{source}{where} is not valid:\n  {error}") from None
    return list(dict.fromkeys(remarks))

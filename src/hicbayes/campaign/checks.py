"""What can be wrong with a valid config once it meets its data. It is found before any job runs."""

import numpy as np

from hicbayes.campaign.plan import Plan
from hicbayes.errors import HicbayesError
from hicbayes.experiment.measurements import measured_series, own_systems

LEAST_EVENTS_PER_CLASS = 2
_RESERVED = {"reference": "the results that come with hicbayes", "flow-benchmark": "the flow benchmark"}


def _remarks(plan: Plan) -> list[str]:
    campaign = plan.campaign
    measured = {system: measured_series(system, campaign) for system in campaign.systems}
    remarks = [one.remark for own in measured.values() for one in own if one.remark]
    unlisted = [name for name in [*campaign.collisions, *own_systems(campaign)] if name not in campaign.systems]
    remarks += [f"{name} is not in `systems`, so it is neither fitted nor predicted" for name in unlisted]
    if not any(one.fitted.any() for own in measured.values() for one in own):
        raise HicbayesError("; ".join(["no measurement is left to fit: check systems, series and data", *remarks]))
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

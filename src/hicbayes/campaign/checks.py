"""What can be wrong with a valid config once it meets its data. It is found before any job runs."""

import numpy as np

from hicbayes.campaign.plan import Plan
from hicbayes.campaign.trials import try_own_parts
from hicbayes.config import Campaign
from hicbayes.experiment.measurements import Measured, measured_series, own_observables, own_systems
from hicbayes.experiment.runs import LEAST_POINTS, MOST_POINTS
from hicbayes.support.errors import HicbayesError

LEAST_EVENTS_PER_CLASS = 2
_RESERVED = {"reference": "the results that come with hicbayes", "flow-benchmark": "the flow benchmark"}


def _refuse_yields_per_participant(campaign: Campaign, measured: dict[str, list[Measured]]) -> None:
    """A central collision makes several charged particles for each nucleon, even at the lowest energy."""
    for system, own in measured.items():
        beams = campaign.system(system).projectile, campaign.system(system).target
        for one in (one for one in own if one.series.observable == "dNch_deta"):
            for (low, high), value in zip(one.series.classes, one.values[:, 0], strict=True):
                if high <= 10 and value < min(nucleus.nucleons or 0 for nucleus in beams) / 2:
                    raise HicbayesError(
                        f"{one.source}: dNch_deta = {value:g} at {low:g}-{high:g}% is too small for {system}. If it is "
                        "per pair of participants, multiply it by their number"
                    )


def _sample_sizes(campaign: Campaign) -> dict[str, int]:
    """Each setting that must fill every centrality class."""
    events, observables = campaign.events, campaign.observables
    sizes = {"events.paired": events.paired, "validation.events": campaign.validation.events}
    if campaign.source == "hydrodynamics":
        if not LEAST_POINTS <= sum(campaign.design.points) + campaign.design.posterior_points <= MOST_POINTS:
            raise HicbayesError(f"without a network, the design needs {LEAST_POINTS} to {MOST_POINTS} points")
        return sizes | {"events.per_point": sum(events.per_point)}
    if observables.own:
        raise HicbayesError("the network cannot predict observables.own: set observables.source to hydrodynamics")
    return sizes | {
        "events.check": events.check,
        "observables.events": observables.events,
        "observables.fresh_events": observables.fresh_events,
    }


def _remarks_on_runs(campaign: Campaign, measured: dict[str, list[Measured]]) -> list[str]:
    if campaign.design.posterior_points or campaign.observables.own:
        raise HicbayesError("with runs, no model is run: remove design.posterior_points and observables.own")
    needed = {one.name for one in campaign.chain.viscosity.parameters} - set(campaign.space.by_name)
    if campaign.model.viscosity != "paper" and needed:
        raise HicbayesError(f"to draw model.viscosity, the runs need the columns {', '.join(sorted(needed))}")
    remarks = [f"{system}: {table.remark}" for system, table in campaign.tables.items() if table.remark]
    for system, own in measured.items():
        table = campaign.tables[system]
        if campaign.likelihood.nonflow and "dNch_deta" not in table.classes:
            raise HicbayesError(f"likelihood.nonflow needs dNch_deta in the runs of {system}")
        for one in own:
            name, data = one.series.observable, one.values[one.fitted, 0]
            runs, (least, most) = table.values[name].to_numpy(), one.series.definition.possible
            for value in runs[(runs < least) | (runs > most) | (one.series.definition.positive & (runs <= 0))][:1]:
                raise HicbayesError(
                    f"in the runs of {system}, {name} cannot be {value:g}: check its unit, or remove that row"
                )
            if len(data) and ((data < runs.min(axis=0)[one.fitted]) | (data > runs.max(axis=0)[one.fitted])).all():
                raise HicbayesError(
                    f"no run of {system} comes near the data of {name}: check that both have the same unit and count "
                    "the same particles, or leave it out under `data`"
                )
        unused = [name for name in own_observables(campaign, system) if name not in table.classes]
        remarks += [f"{system} {name}: the runs do not have it" for name in unused]
    return remarks


def _remarks(plan: Plan) -> list[str]:
    campaign = plan.campaign
    try_own_parts(campaign)
    measured = {system: measured_series(system, campaign) for system in campaign.systems}
    remarks = [one.remark for own in measured.values() for one in own if one.remark]
    unlisted = [name for name in [*campaign.collisions, *own_systems(campaign)] if name not in campaign.systems]
    remarks += [f"{name} is not in `systems`, so it is neither fitted nor predicted" for name in unlisted]
    if not any(one.fitted.any() for own in measured.values() for one in own):
        raise HicbayesError("; ".join(["no measurement is left to fit: check systems, series and data", *remarks]))
    if campaign.tables:
        return remarks + _remarks_on_runs(campaign, measured)
    _refuse_yields_per_participant(campaign, measured)
    sizes = _sample_sizes(campaign)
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

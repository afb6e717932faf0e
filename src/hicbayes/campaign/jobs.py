"""Each job reads its stores, calls its stage and writes the result. Imports cost seconds, so they are local."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.plan import FIRST, LAST, Plan
from hicbayes.config import MOST_CHECK_POINTS
from hicbayes.design import as_design, latin_hypercube, posterior_draws, prior_box, samples_of
from hicbayes.errors import HicbayesError
from hicbayes.experiment.measurements import measurements, series_of
from hicbayes.observables.errors import (
    Error,
    compare,
    errors_dataset,
    resolution_error,
    sampling_error,
    surrogate_error,
)
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.systems import SYSTEMS
from hicbayes.progress import log
from hicbayes.seeds import Block, blocks, stream
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree, write


def hypercube(plan: Plan, block: int, points: int, output: Path) -> None:
    design = latin_hypercube(plan.campaign.priors, points, stream(plan.campaign.seed, "design", block))
    write(design, schemas.DESIGN, output, plan.campaign)


def main_samples(plan: Plan, round_: str = LAST) -> np.ndarray:
    """[sample, variable] of a round's first posterior."""
    return samples_of(read_tree(schemas.POSTERIOR, next(iter(plan.posteriors(round_).values()))))


def second_design(plan: Plan) -> None:
    samples = main_samples(plan, FIRST)
    write(posterior_draws(samples, stream(plan.campaign.seed, "draws")), schemas.DESIGN, plan.draws, plan.campaign)


def _pool(plan: Plan) -> np.ndarray:
    """The second round's points. Hydrodynamics takes them from the start, and everything else from the end."""
    pool, sizes = read(schemas.DESIGN, plan.draws).design.values, plan.campaign.observables
    needed = plan.campaign.design.posterior_points + MOST_CHECK_POINTS + sizes.held_out + sizes.points
    if len(pool) < needed:
        raise HicbayesError(
            f"the second round needs {needed} draws, not {len(pool)}: raise posterior.draws and design.redraw"
        )
    return pool


def events(plan: Plan, system: str, name: str, runs: range, output: Path, device: str) -> None:
    from hicbayes.events import Run, simulate

    campaign, chosen = plan.campaign, plan.event_sets()[name]
    vectors = None
    if chosen.design is not None:
        vectors = _pool(plan) if chosen.design == plan.draws else read(schemas.DESIGN, chosen.design).design.values

    def run(number: int) -> Run:
        point, part = divmod(number, chosen.blocks_per_point)
        if chosen.purpose == "training":
            row, block = (
                point,
                Block(SYSTEMS[system], chosen.per_point, stream(campaign.seed, system, *chosen.labels, point), point),
            )
        else:
            row, block = (
                -1 - point,
                blocks(SYSTEMS[system], chosen.per_point, campaign.seed, *chosen.labels, point)[part],
            )
        return Run(block, campaign.parameters if vectors is None else Parameters.from_vector(vectors[row]))

    if chosen.purpose == "fine":
        model = campaign.model.model_copy(update={"dx": campaign.model.dx / 2})
        campaign = campaign.model_copy(update={"model": model})
    write(simulate([run(number) for number in runs], campaign.model, device), schemas.EVENTS, output, campaign)


def full_events(plan: Plan, system: str, purpose: str) -> xr.Dataset:
    from hicbayes.events import join_events

    return join_events(read(schemas.EVENTS, path) for path in plan.event_stores(system, purpose))


def surrogate(plan: Plan, round_: str) -> None:
    from hicbayes.observables.catalogue import quantities_of
    from hicbayes.surrogate.training import train

    campaign = plan.campaign
    paths = [(system, path) for system in campaign.systems for path in plan.event_stores(system, "training", round_)]
    quantities = quantities_of([one for system in campaign.systems for one in series_of(system)])
    earlier = read(schemas.SURROGATE, plan.surrogate(FIRST)) if plan.two_rounds and round_ == LAST else None
    examples = ((SYSTEMS[system], read(schemas.EVENTS, path)) for system, path in paths)
    network = train(
        examples, quantities, campaign.surrogate, campaign.model.tau_0, stream(campaign.seed, "surrogate"), earlier
    )
    write(network, schemas.SURROGATE, plan.surrogate(round_), campaign)


def _emulator_points(plan: Plan, round_: str) -> xr.Dataset:
    campaign, sizes = plan.campaign, plan.campaign.observables
    training, held_out = (
        latin_hypercube(campaign.priors, count, stream(campaign.seed, label)).design.values
        for label, count in (("emulator", sizes.points), ("held out", sizes.held_out))
    )
    if plan.two_rounds and round_ == LAST:
        held_out, drawn, _ = np.split(_pool(plan)[::-1][MOST_CHECK_POINTS:], np.cumsum([sizes.held_out, sizes.points]))
        training = np.concatenate([training, drawn])
    points = np.concatenate([training, held_out])
    return as_design(points).assign(held_out=("point", np.arange(len(points)) >= len(training)))


def surrogate_averages(
    plan: Plan, system: str, round_: str, points: xr.Dataset, label: str
) -> tuple[xr.Dataset, Error]:
    """Class averages at these points, on the collisions that `label` names, and their sampling error."""
    from hicbayes.surrogate.averages import Ensemble, averages
    from hicbayes.surrogate.training import from_dataset

    campaign, series = plan.campaign, series_of(system)
    network = from_dataset(read(schemas.SURROGATE, plan.surrogate(round_)))
    collisions = blocks(SYSTEMS[system], campaign.observables.events, campaign.seed, label)
    ensemble = Ensemble(*network, collisions, campaign.priors, campaign.model.tau_0)
    reference = Parameters.from_vector(np.clip(campaign.parameters.vector(), *prior_box(campaign.priors)))
    return averages(ensemble, points, series), sampling_error(ensemble.sample(reference), ensemble.block, series)


def observables(plan: Plan, system: str, round_: str) -> None:
    from hicbayes.observables.cuts import sample_of
    from hicbayes.surrogate.averages import predict_events
    from hicbayes.surrogate.training import from_dataset

    campaign, series = plan.campaign, series_of(system)
    result, sampling = surrogate_averages(plan, system, round_, _emulator_points(plan, round_), "averages")
    errors, checks = {"sampling": sampling}, []
    if campaign.events.paired:
        coarse, fine = (full_events(plan, system, purpose) for purpose in ("coarse", "fine"))
        pair = compare(sample_of(coarse, series), sample_of(fine, series), coarse.block.values, series)
        errors["resolution"] = resolution_error(pair)
    if round_ == LAST:
        network = from_dataset(read(schemas.SURROGATE, plan.surrogate()))
        unseen, count = full_events(plan, system, "check"), campaign.events.check
        for part in (
            unseen.isel(event=slice(start, start + count)) for start in range(0, unseen.sizes["event"], count)
        ):
            guess = predict_events(*network, part, SYSTEMS[system], campaign.model.tau_0)
            checks.append(compare(guess, sample_of(part, series), part.block.values, series))
        errors["surrogate"] = surrogate_error(checks)
    write(result.merge(errors_dataset(errors, checks)), schemas.OBSERVABLES, plan.observables(system, round_), campaign)


def emulator(plan: Plan, system: str, round_: str) -> None:
    from hicbayes.emulator.fitting import fit

    campaign, training = plan.campaign, read(schemas.OBSERVABLES, plan.observables(system, round_))
    result = fit(
        training, measurements(system).fitted.values, campaign.priors, campaign.emulator, predictions=round_ == LAST
    )
    write(result, schemas.EMULATOR, plan.emulator(system, round_), campaign)


def emulated_systems(plan: Plan, round_: str = LAST) -> dict[str, tuple[xr.Dataset, xr.Dataset]]:
    """The emulator and the observables of each system."""
    return {
        system: (
            read(schemas.EMULATOR, plan.emulator(system, round_)),
            read(schemas.OBSERVABLES, plan.observables(system, round_)),
        )
        for system in plan.campaign.systems
    }


def posterior(plan: Plan, round_: str) -> None:
    from hicbayes.inference.likelihood import joint_processes, joint_target, system_target
    from hicbayes.inference.posterior import on_device, sample

    campaign, systems = plan.campaign, emulated_systems(plan, round_)
    model = on_device(joint_processes([emulator for emulator, _ in systems.values()]))
    for sigma_th, path in plan.posteriors(round_).items():
        log.info(f"theory uncertainty {sigma_th:.0%}")
        target = joint_target(
            [system_target(*stores, measurements(system), sigma_th) for system, stores in systems.items()]
        )
        result = sample(
            model, target, campaign.priors, campaign.posterior, stream(campaign.seed, "posterior", f"{sigma_th:g}")
        )
        write(result, schemas.POSTERIOR, path, campaign)

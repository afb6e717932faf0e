"""The jobs of the target `validate`."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.jobs import emulated_systems, main_samples, surrogate_averages
from hicbayes.campaign.plan import LAST, Plan
from hicbayes.design import as_design, posterior_draws, prior_box
from hicbayes.experiment.measurements import measurements
from hicbayes.observables.errors import errors_dataset
from hicbayes.physics.parameters import VARIABLES
from hicbayes.progress import progress
from hicbayes.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read, write


def truths(plan: Plan) -> None:
    """Draws of the main posterior, then draws of the prior, and last the posterior median."""
    campaign, sizes = plan.campaign, plan.campaign.validation
    samples = main_samples(plan)
    draws = posterior_draws(samples, stream(campaign.seed, "posterior truths")).design.values
    rng = np.random.default_rng(stream(campaign.seed, "prior truths"))
    points: list[np.ndarray] = [
        np.resize(draws, (sizes.posterior_truths, len(VARIABLES))),
        rng.uniform(*prior_box(campaign.priors), (sizes.prior_truths, len(VARIABLES))),
        np.median(samples, axis=0),
    ]
    write(as_design(np.vstack(points)), schemas.DESIGN, plan.truths, campaign)


def truth_observables(plan: Plan, system: str) -> None:
    points = read(schemas.DESIGN, plan.truths)
    points = points.assign(held_out=("point", np.ones(points.sizes["point"], bool)))
    result, sampling = surrogate_averages(plan, system, LAST, points, "truths")
    write(
        result.merge(errors_dataset({"sampling": sampling}, [])),
        schemas.OBSERVABLES,
        plan.truth_observables(system),
        plan.campaign,
    )


def closures(plan: Plan, numbers: range, output: Path) -> None:
    from hicbayes.inference.closure import CALIBRATION_SIGMA_TH, System, closure
    from hicbayes.inference.likelihood import joint_processes
    from hicbayes.inference.posterior import on_device

    campaign = plan.campaign
    systems = [
        System(*stores, measurements(name), read(schemas.OBSERVABLES, plan.truth_observables(name)))
        for name, stores in emulated_systems(plan).items()
    ]
    model, results = on_device(joint_processes([system.emulator for system in systems])), []
    with progress("closure", len(numbers), "test") as bar:
        for number in numbers:
            sigma_th = 0.0 if number < campaign.validation.posterior_truths else CALIBRATION_SIGMA_TH
            results.append(
                closure(model, systems, number, sigma_th, campaign.priors, stream(campaign.seed, "closure", number))
            )
            bar.update()
    write(xr.concat(results, "truth"), schemas.CLOSURE, output, campaign)

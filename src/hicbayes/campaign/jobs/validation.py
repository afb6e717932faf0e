"""The jobs of the target `validate`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.jobs.stores import main_samples, save
from hicbayes.campaign.plan import Plan
from hicbayes.design import as_design, posterior_draws
from hicbayes.physics.priors import from_unit_cube
from hicbayes.physics.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read
from hicbayes.support.progress import progress


def truths(plan: Plan) -> None:
    """Draws of the main posterior, then of the prior for the network and for hydrodynamics, and last the median."""
    campaign, sizes = plan.campaign, plan.campaign.validation
    samples = main_samples(plan)
    draws = posterior_draws(samples, campaign.space.ranges, stream(campaign.seed, "posterior truths")).design.values
    rng = np.random.default_rng(stream(campaign.seed, "prior truths"))
    points: list[np.ndarray] = [
        np.resize(draws, (sizes.posterior_truths, samples.shape[1])),
        from_unit_cube(rng.random((sizes.prior_truths + sizes.hydro_truths, samples.shape[1])), campaign.all_priors),
        np.median(samples, axis=0),
    ]
    save(plan, as_design(np.vstack(points), campaign.space.ranges), schemas.DESIGN, plan.truths)


def closures(plan: Plan, numbers: range, output: Path) -> None:
    from hicbayes.campaign.jobs.posterior import analysis_of
    from hicbayes.inference.closure import CALIBRATION_SIGMA_TH, Truths, closure, on_held_out_points

    campaign, analysis = plan.campaign, analysis_of(plan)
    # The truths have no nonflow, and their theory uncertainty is known.
    analysis = replace(analysis, settings=analysis.settings.model_copy(update={"theory_fitted": 0, "nonflow": 0}))
    known: Truths
    if plan.has_network:
        known = {name: read(schemas.OBSERVABLES, plan.truth_observables(name)) for name in campaign.systems}
    else:
        analysis, known = on_held_out_points(analysis)
    model, results = analysis.model(), []
    with progress("closure", len(numbers), "test") as bar:
        for number in numbers:
            sigma_th = 0.0 if number < plan.closure_tests[0] else CALIBRATION_SIGMA_TH
            results.append(closure(model, analysis, known, number, sigma_th, stream(campaign.seed, "closure", number)))
            bar.update()
    save(plan, xr.concat(results, "truth"), schemas.CLOSURE, output)

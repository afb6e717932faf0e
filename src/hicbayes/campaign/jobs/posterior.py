"""The jobs that sample a posterior, and find its evidence."""

import numpy as np
import xarray as xr

from hicbayes.campaign.plan import Plan
from hicbayes.design import to_unit_cube
from hicbayes.experiment.measurements import measurements
from hicbayes.inference.analysis import Analysis, Emulation
from hicbayes.inference.posterior import on_device, sample
from hicbayes.progress import log
from hicbayes.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree, write


def analysis_of(plan: Plan) -> Analysis:
    campaign = plan.campaign
    systems = {
        name: Emulation(
            read(schemas.EMULATOR, plan.emulator(name)),
            read(schemas.OBSERVABLES, plan.observables(name)),
            read(schemas.OBSERVABLES, plan.basis(name)),
            measurements(name, campaign),
            campaign.system(name).saturation_error,
        )
        for name in campaign.systems
    }
    return Analysis(systems, campaign.priors, campaign.likelihood)


def posterior(plan: Plan) -> None:
    campaign, analysis = plan.campaign, analysis_of(plan)
    model = on_device(analysis.model())
    for sigma_th, path in plan.posteriors().items():
        log.info(f"theory uncertainty {sigma_th:.0%}")
        seed = stream(campaign.seed, "posterior", f"{sigma_th:g}")
        result = sample(
            model, analysis.target(sigma_th), analysis.priors, campaign.posterior, seed, candidates=analysis.candidates
        )
        write(result, schemas.POSTERIOR, path, campaign)


def evidence(plan: Plan) -> None:
    from hicbayes.inference.evidence import log_evidence

    campaign, analysis = plan.campaign, analysis_of(plan)
    draws = read_tree(schemas.POSTERIOR, plan.main_posterior())["posterior"]
    samples = to_unit_cube(np.stack([np.ravel(draws[name]) for name in analysis.priors], axis=1), analysis.priors)
    target, seed = analysis.target(campaign.posterior.sigma_th[0]), stream(campaign.seed, "evidence")
    value, error = log_evidence(analysis.model(), target, analysis.priors, seed, samples)
    write(xr.Dataset({"log_evidence": value, "error": error}), schemas.EVIDENCE, plan.evidence(), campaign)

"""The jobs that sample a posterior, and find its evidence."""

import functools
from pathlib import Path

import xarray as xr

from hicbayes.campaign.plan import Plan
from hicbayes.design import samples_of, to_unit_cube
from hicbayes.experiment.measurements import measurements
from hicbayes.inference.analysis import Analysis, Emulation
from hicbayes.inference.posterior import sample
from hicbayes.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree, write


def analysis_of(plan: Plan) -> Analysis:
    campaign, observables = plan.campaign, functools.cache(functools.partial(read, schemas.OBSERVABLES))
    systems = {
        name: Emulation(
            read(schemas.EMULATOR, plan.emulator(name)),
            observables(plan.observables(name)),
            observables(plan.basis(name)),
            measurements(name, campaign),
            campaign.system(name).saturation_error,
        )
        for name in campaign.systems
    }
    return Analysis(systems, campaign.priors, campaign.likelihood)


def posterior(plan: Plan, output: Path) -> None:
    campaign, analysis = plan.campaign, analysis_of(plan)
    sigma_th = {path: value for value, path in plan.posteriors().items()}[output]
    target, seed = analysis.target(sigma_th), stream(campaign.seed, "posterior", f"{sigma_th:g}")
    result = sample(analysis.model(), target, analysis.priors, campaign.posterior, seed, candidates=analysis.candidates)
    write(result, schemas.POSTERIOR, output, campaign)


def evidence(plan: Plan) -> None:
    from hicbayes.inference.evidence import log_evidence

    campaign, analysis = plan.campaign, analysis_of(plan)
    draws = samples_of(read_tree(schemas.POSTERIOR, plan.main_posterior()), analysis.priors)
    target, seed = analysis.target(campaign.posterior.sigma_th[0]), stream(campaign.seed, "evidence")
    value, error = log_evidence(analysis.model(), target, analysis.priors, seed, to_unit_cube(draws, analysis.priors))
    write(xr.Dataset({"log_evidence": value, "error": error}), schemas.EVIDENCE, plan.evidence(), campaign)

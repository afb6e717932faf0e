"""The jobs that sample a posterior, and find its evidence."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.jobs.stores import save
from hicbayes.campaign.plan import Plan
from hicbayes.design import samples_of, to_unit_cube
from hicbayes.experiment.measurements import measurements
from hicbayes.inference.analysis import Analysis, Emulation
from hicbayes.inference.evidence import log_evidence
from hicbayes.inference.goodness import goodness
from hicbayes.inference.posterior import sample
from hicbayes.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree


def analysis_of(plan: Plan) -> Analysis:
    campaign, systems = plan.campaign, {}
    for name in campaign.systems:
        emulator, observables = (
            read(schemas.EMULATOR, plan.emulator(name)),
            read(schemas.OBSERVABLES, plan.observables(name)),
        )
        data, error = measurements(name, campaign), campaign.system(name).saturation_error
        systems[name] = Emulation(emulator, observables, observables, data, error)
    return Analysis(systems, campaign.priors, campaign.likelihood)


def _on_unit_cube(posterior: xr.DataTree, analysis: Analysis) -> np.ndarray:
    return to_unit_cube(samples_of(posterior, analysis.priors), analysis.priors).clip(0, 1)


def posterior(plan: Plan, output: Path) -> None:
    campaign, analysis = plan.campaign, analysis_of(plan)
    sigma_th, model = {path: value for value, path in plan.posteriors().items()}[output], analysis.model()
    target, seed = analysis.target(sigma_th), stream(campaign.seed, "posterior", f"{sigma_th:g}")
    result = sample(model, target, analysis.priors, campaign.posterior, seed, candidates=analysis.candidates)
    result["goodness"] = goodness(analysis, model, sigma_th, _on_unit_cube(result, analysis))
    save(plan, result, schemas.POSTERIOR, output)


def evidence(plan: Plan) -> None:
    campaign, fit, analysis = plan.campaign, read_tree(schemas.POSTERIOR, plan.main_posterior()), analysis_of(plan)
    target, seed = analysis.target(campaign.posterior.sigma_th[0]), stream(campaign.seed, "evidence")
    draws, modes = _on_unit_cube(fit, analysis), np.ravel(fit["sample_stats/mode"])
    value, error = log_evidence(analysis.model(), target, analysis.priors, seed, draws, modes)
    save(plan, xr.Dataset({"log_evidence": value, "error": error}), schemas.EVIDENCE, plan.evidence())

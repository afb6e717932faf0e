"""The jobs that sample a posterior, and find its evidence."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.jobs.stores import save
from hicbayes.campaign.plan import Plan
from hicbayes.config import Campaign
from hicbayes.design import samples_of
from hicbayes.experiment.measurements import measurements
from hicbayes.inference.analysis import Analysis, Emulation
from hicbayes.inference.evidence import log_evidence
from hicbayes.inference.goodness import goodness
from hicbayes.inference.posterior import sample
from hicbayes.inference.predictive import predictive_groups
from hicbayes.physics.priors import to_unit_cube
from hicbayes.physics.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree


def analysis_of(plan: Plan) -> Analysis:
    stores = {
        name: (read(schemas.EMULATOR, plan.emulator(name)), read(schemas.OBSERVABLES, plan.observables(name)))
        for name in plan.campaign.systems
    }
    return analysis_from(plan.campaign, stores)


def analysis_from(campaign: Campaign, stores: Mapping[str, tuple[xr.Dataset, ...]]) -> Analysis:
    """From each system's emulator and observables."""
    systems = {}
    for name, (emulator, observables) in stores.items():
        error = 0 if campaign.tables else campaign.chain.initial_state.yield_error(campaign.system(name))
        systems[name] = Emulation(emulator, observables, observables, measurements(name, campaign), error)
    return Analysis(systems, campaign.all_priors, campaign.likelihood)


def _on_unit_cube(posterior: xr.DataTree, analysis: Analysis) -> np.ndarray:
    return to_unit_cube(samples_of(posterior, analysis.priors), analysis.priors).clip(0, 1)


def posterior(plan: Plan, output: Path) -> None:
    campaign, analysis = plan.campaign, analysis_of(plan)
    sigma_th, model = {path: value for value, path in plan.posteriors().items()}[output], analysis.model()
    target, seed = analysis.target(sigma_th), stream(campaign.seed, "posterior", f"{sigma_th:g}")
    result = sample(
        model, target, analysis.priors, campaign.posterior, seed, candidates=analysis.candidates, space=campaign.space
    )
    draws = _on_unit_cube(result, analysis)
    result["goodness"] = goodness(analysis, model, sigma_th, draws)
    for name, group in predictive_groups(
        analysis, model, sigma_th, draws, result["posterior"].coords, [*seed, 1]
    ).items():
        result[name] = group
    save(plan, result, schemas.POSTERIOR, output)


def evidence(plan: Plan) -> None:
    campaign, fit, analysis = plan.campaign, read_tree(schemas.POSTERIOR, plan.main_posterior()), analysis_of(plan)
    target, seed = analysis.target(campaign.posterior.sigma_th[0]), stream(campaign.seed, "evidence")
    draws, modes = _on_unit_cube(fit, analysis), np.ravel(fit["sample_stats/mode"])
    value, error = log_evidence(analysis.model(), target, analysis.priors, seed, draws, modes)
    save(plan, xr.Dataset({"log_evidence": value, "error": error}), schemas.EVIDENCE, plan.evidence())

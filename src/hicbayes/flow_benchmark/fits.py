"""Each scenario's fit of the same events, and the checks of that fit."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from hicbayes.config import Posterior
from hicbayes.flow_benchmark.correlations import pair_target
from hicbayes.flow_benchmark.events import generate
from hicbayes.flow_benchmark.grid import REFINED_NODES, grid_posterior, intervals
from hicbayes.flow_benchmark.response import PLANTED, PRIORS, SCENARIOS
from hicbayes.inference.evidence import log_evidence
from hicbayes.inference.posterior import sample
from hicbayes.physics.priors import to_unit_cube
from hicbayes.physics.seeds import stream

CHAINS = Posterior(draws=4000)


class Fit(NamedTuple):
    posterior: xr.Dataset  # on the grid
    draws: pd.DataFrame  # of the chains
    checks: pd.DataFrame  # by parameter


def fit(events: xr.Dataset, scenario: str, seed: int) -> Fit:
    model, target = SCENARIOS[scenario].model, pair_target(events, SCENARIOS[scenario].discrepancy)
    posterior, refined = grid_posterior(model, target), grid_posterior(model, target, REFINED_NODES)
    chains = sample(model, target, PRIORS, CHAINS, stream(seed, scenario, "NUTS"))
    draws = chains.children["posterior"].to_dataset(inherit=False).to_dataframe()[list(PRIORS)]
    smc = log_evidence(model, target, PRIORS, stream(seed, scenario, "SMC"), to_unit_cube(draws.values, PRIORS))

    on_grid = intervals(posterior)
    chi2, dof = float(refined.distance.min()), len(target.z) - len(PRIORS)
    checks = on_grid.assign(
        refinement_shift=(intervals(refined) - on_grid).abs().max(axis=1),
        nuts_mean=draws.mean(),
        nuts_q05=draws.quantile(0.05),
        nuts_q95=draws.quantile(0.95),
        nuts_ess=chains.ess.to_series().round(),
        nuts_r_hat=chains.r_hat.to_series(),
        chi2=chi2,
        dof=dof,
        p_value=chdtrc(dof, chi2),
        log_evidence=float(posterior.log_evidence),
        smc_log_evidence=smc[0],
        smc_error=smc[1],
    )
    return Fit(posterior, draws, checks)


def coverage(samples: int, seed: int) -> pd.Series:
    """How often the reference scenario's 90% intervals hold the planted values, over regenerated samples."""
    scenario, planted, covered = SCENARIOS["reference"], pd.Series(PLANTED), []
    for repeat in range(1, samples + 1):
        table = intervals(grid_posterior(scenario.model, pair_target(generate(seed, repeat), scenario.discrepancy)))
        covered.append(planted.between(table.q05, table.q95))
    return pd.Series(np.mean(covered, axis=0), planted.index)

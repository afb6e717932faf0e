"""The posterior stage: runs chains until they have converged, and returns nothing otherwise."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from hicbayes.config import Posterior
from hicbayes.design import Priors, prior_box
from hicbayes.errors import HicbayesError
from hicbayes.inference.likelihood import Target
from hicbayes.inference.sampler import Draws, Problem, draw, warm_up
from hicbayes.physics.parameters import RATIOS, VARIABLES
from hicbayes.progress import log

LARGEST_R_HAT, LEAST_ESS = 1.01, 400
MOST_ROUNDS = 8  # of posterior.draws each


def _parameters(unit: np.ndarray, priors: Priors) -> dict[str, np.ndarray]:
    low, high = prior_box(priors)
    values = dict(zip(VARIABLES, np.moveaxis(low + unit * (high - low), -1, 0), strict=True))
    return values | {name: values[ratio] * values["eta_over_s_min"] for name, ratio in RATIOS.items()}


def diagnose(samples: dict[str, np.ndarray], varying: Sequence[str]) -> xr.Dataset:
    """Rank-normalised split R-hat, and the smaller of the bulk and tail effective sizes. NaN for a fixed parameter."""
    ess, r_hat = np.full((2, len(samples)), np.nan)
    for i, (name, chains) in enumerate(samples.items()):
        if name in varying:
            ess[i] = min(
                array_stats.ess(chains, method="bulk"), array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
            )
            r_hat[i] = array_stats.rhat(chains)
    return xr.Dataset({"ess": ("parameter", ess), "r_hat": ("parameter", r_hat)}, coords={"parameter": list(samples)})


def sample(model: Any, target: Target, priors: Priors, settings: Posterior, seed: Sequence[int]) -> xr.DataTree:
    """In ArviZ's layout, with the diagnostics at the root."""
    low, high = prior_box(priors)
    free = [name for name, (a, b) in priors.items() if a < b]
    varying = free + [name for name, ratio in RATIOS.items() if {ratio, "eta_over_s_min"} & set(free)]
    with jax.enable_x64():
        problem = jax.tree.map(jnp.asarray, Problem(model, target, np.eye(len(low))[high > low]))
        first, *keys = jax.random.split(jax.random.key(np.random.default_rng(seed).integers(2**31)), MOST_ROUNDS + 1)
        log.info(f"warming up {settings.chains} chains")
        chains, parts = warm_up(problem, settings.chains, settings.warmup, first), []
        for key in keys:
            chains, part = draw(problem, chains, key, settings.draws)
            parts.append(jax.device_get(part))
            draws = Draws(*(np.concatenate(column, axis=1) for column in zip(*parts, strict=True)))
            samples = _parameters(draws.point, priors)
            diagnostics = diagnose(samples, varying)
            judged = diagnostics.sel(parameter=varying)
            r_hat, ess = judged.r_hat.values.max(), judged.ess.values.min()
            state = f"{draws.lp.shape[1]} draws a chain: R-hat up to {r_hat:.4f}, effective sample size from {ess:.0f}"
            log.info(state)
            if r_hat < LARGEST_R_HAT and ess > LEAST_ESS:
                dims = ("chain", "draw")
                coords = {dim: np.arange(size) for dim, size in zip(dims, draws.lp.shape, strict=True)}
                groups = {"posterior": samples, "sample_stats": dict(zip(Draws._fields[1:], draws[1:], strict=True))}
                datasets = {
                    name: xr.Dataset({k: (dims, v) for k, v in group.items()}, coords) for name, group in groups.items()
                }
                return xr.DataTree.from_dict({"/": diagnostics.assign(components=len(target.z)), **datasets})
    raise HicbayesError(
        f"the chains have not converged after {state}, where below {LARGEST_R_HAT} and above {LEAST_ESS} are needed. "
        "No posterior was written. Raise posterior.warmup and posterior.draws"
    )

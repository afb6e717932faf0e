"""The posterior stage: runs chains until they have converged, and returns nothing otherwise."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from hicbayes.config import Posterior
from hicbayes.design import Priors, prior_box
from hicbayes.errors import HicbayesError
from hicbayes.inference.likelihood import Target
from hicbayes.inference.sampler import Draws, Problem, draw, regroup, resample, warm_up
from hicbayes.physics.parameters import RATIOS
from hicbayes.progress import log


class NotConverged(HicbayesError):
    pass


class Convergence(NamedTuple):
    r_hat: float  # at most
    ess: float  # at least
    rounds: int = 8  # of posterior.draws each, before giving up


FOR_A_RESULT = Convergence(1.01, 400)


def _parameters(unit: np.ndarray, priors: Priors) -> dict[str, np.ndarray]:
    low, high = prior_box(priors)
    values = dict(zip(priors, np.moveaxis(low + unit * (high - low), -1, 0), strict=True))
    return values | {
        name: values[ratio] * values["eta_over_s_min"] for name, ratio in RATIOS.items() if ratio in priors
    }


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


def _group(columns: dict[str, np.ndarray]) -> xr.Dataset:
    dataset = xr.Dataset({name: (("chain", "draw"), values) for name, values in columns.items()})
    return dataset.assign_coords({dim: np.arange(size) for dim, size in dataset.sizes.items()})


def on_device(model: Any) -> Any:
    """Lets several calls of `sample` share one copy of a large model."""
    with jax.enable_x64():
        return jax.tree.map(jnp.asarray, model)


def sample(
    model: Any,
    target: Target,
    priors: Priors,
    settings: Posterior,
    seed: Sequence[int],
    needed: Convergence = FOR_A_RESULT,
    candidates: np.ndarray | None = None,
) -> xr.DataTree:
    """In ArviZ's layout, with the diagnostics at the root."""
    low, high = prior_box(priors)
    free = [name for name, (a, b) in priors.items() if a < b]
    varying = free + [name for name, ratio in RATIOS.items() if {ratio, "eta_over_s_min"} & set(free)]
    problem, rng = on_device(Problem(model, target, np.eye(len(low))[high > low])), np.random.default_rng(seed)
    with jax.enable_x64():
        first, *keys = jax.random.split(jax.random.key(rng.integers(2**31)), needed.rounds + 1)
        (problem, chains), parts = warm_up(problem, settings.chains, settings.warmup, first, candidates), []
        for key in keys:
            chains, part = draw(problem, chains, key, settings.draws)
            parts.append(jax.device_get(part))
            chains = regroup(chains, parts[-1])
            draws, efficiency = resample(
                Draws(*(np.concatenate(column, axis=1) for column in zip(*parts, strict=True))), rng
            )
            samples = _parameters(draws.point, priors)
            diagnostics = diagnose(samples, varying)
            judged = diagnostics.sel(parameter=varying)
            r_hat, ess = judged.r_hat.values.max(), min(judged.ess.values.min(), efficiency * draws.lp.size)
            state = f"{draws.lp.shape[1]} draws a chain: R-hat up to {r_hat:.4f}, effective sample size from {ess:.0f}"
            log.info(f"{state}, efficiency of the weights {efficiency:.2f}")
            if r_hat < needed.r_hat and ess > needed.ess:
                root = diagnostics.assign(components=len(target.z), efficiency=efficiency)
                statistics = dict(zip(Draws._fields[2:], draws[2:], strict=True))
                return xr.DataTree.from_dict(
                    {"/": root, "posterior": _group(samples), "sample_stats": _group(statistics)}
                )
    raise NotConverged(
        f"the chains have not converged after {state}, where below {needed.r_hat} and above {needed.ess} are needed. "
        "No posterior was written. Raise posterior.warmup and posterior.draws"
    )

"""The posterior stage: runs chains in each mode until they have converged, and returns nothing otherwise."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import softmax

from hicbayes.config import Posterior
from hicbayes.inference.evidence import region_evidence
from hicbayes.inference.likelihood import Target
from hicbayes.inference.limits import FOR_A_RESULT, Convergence
from hicbayes.inference.modes import Mode, find_modes
from hicbayes.inference.problem import Problem, Region
from hicbayes.inference.sampler import Draws, draw, pareto_k, regroup, resample, warm_up
from hicbayes.physics.parameters import Parameter, ParameterSpace
from hicbayes.physics.priors import Priors, from_unit_cube
from hicbayes.support.errors import NoResult
from hicbayes.support.progress import log

LEAST_SAMPLED = 1e-3  # of the heaviest mode, by Laplace's method, which can be wrong by a factor of ten
LEAST_JUDGED = 0.01  # of the posterior: the chains of a lighter mode need not converge
MOST_MODES = 8  # that are sampled


class NotConverged(NoResult):
    pass


def _parameters(unit: np.ndarray, priors: Priors, ratios: Mapping[str, Parameter] = {}) -> dict[str, np.ndarray]:
    values = dict(zip(priors, np.moveaxis(from_unit_cube(unit, priors), -1, 0), strict=True))
    return values | {name: values[one.variable] * values[one.over] for name, one in ratios.items()}


def _varying(priors: Priors, ratios: Mapping[str, Parameter] = {}) -> list[str]:
    free = [name for name, (low, high) in priors.items() if low < high]
    return free + [name for name, one in ratios.items() if {one.variable, one.over} & set(free)]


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


class _ModeChains:
    """The chains of one mode, and all that they have drawn."""

    def __init__(self, problem: Problem, mode: Mode, priors: Priors, settings: Posterior, rng: np.random.Generator):
        self._priors, self._count, self._rng = priors, settings.draws, rng
        self._problem, self._chains = problem, warm_up(problem, mode, settings.chains, settings.warmup, rng)
        self._rounds: list[Draws] = []
        self.clones, self.log_mass, self.log_mass_error = 0, 0.0, 0.0
        self.extend()

    def extend(self) -> None:
        chains, latest = draw(self._problem, self._chains, self._count, self._rng)
        self._chains, clones = regroup(chains, latest)
        self._rounds.append(latest)
        self.clones += clones
        self.weighted = Draws(*(np.concatenate(column, axis=1) for column in zip(*self._rounds, strict=True)))
        self.draws, self.efficiency = resample(self.weighted, self._rng)
        judged = diagnose(_parameters(self.draws.point, self._priors), _varying(self._priors))
        judged = judged.sel(parameter=_varying(self._priors))
        self.r_hat = judged.r_hat.values.max()
        self.ess = min(judged.ess.values.min(), self.efficiency * self.draws.lp.size)
        log.info(f"{self.state}, efficiency of the weights {self.efficiency:.2f}")
        if self._problem.region is not None:
            points = self.weighted.point.reshape(self.weighted.lp.size, -1)
            self.log_mass, self.log_mass_error = region_evidence(self._problem, points, self._rng)

    def meets(self, needed: Convergence) -> bool:
        return self.r_hat < needed.r_hat and self.ess > needed.ess

    @property
    def state(self) -> str:
        count = self.draws.lp.shape[1]
        return f"{count} draws a chain: R-hat up to {self.r_hat:.4f}, effective sample size from {self.ess:.0f}"


def _mixed(runs: list[_ModeChains], weights: np.ndarray, rng: np.random.Generator) -> tuple[Draws, np.ndarray]:
    """Each draw is from a mode chosen by its weight. Also returns which, as [chain, draw]."""
    heaviest = runs[weights.argmax()].draws
    which = rng.choice(len(runs), heaviest.lp.shape, p=weights)
    mixed = Draws(*map(np.empty_like, heaviest))
    for index, run in enumerate(runs):
        for chain, places in enumerate(which == index):
            rows = np.linspace(0, run.draws.lp.shape[1], places.sum(), endpoint=False).astype(int)
            for column, own in zip(mixed, run.draws, strict=True):
                column[chain, places] = own[chain, rows]
    return mixed, which


def _modes_group(modes: list[Mode], runs: list[_ModeChains], peaks: np.ndarray, priors: Priors) -> xr.Dataset:
    """A mode without chains keeps the weight that Laplace's method gives it beside the first."""
    others = [mode.log_mass - modes[0].log_mass + runs[0].log_mass for mode in modes[len(runs) :]]
    weight, errors = softmax([run.log_mass for run in runs] + others), np.array([run.log_mass_error for run in runs])
    own = weight[: len(runs)]
    error = own * np.linalg.norm((np.eye(len(runs)) - own) * errors, axis=1)
    columns = {
        "weight": weight,
        "weight_error": np.r_[error, np.full(len(others), np.nan)],
        "sampled": np.arange(len(modes)) < len(runs),
        "starts": [mode.starts for mode in modes],
    }
    return xr.Dataset(
        {name: ("mode", values) for name, values in columns.items()}
        | {"peak": (("mode", "sampled_variable"), from_unit_cube(peaks, priors))},
        {"sampled_variable": list(priors)},
    )


def _group(columns: dict[str, np.ndarray]) -> xr.Dataset:
    dataset = xr.Dataset({name: (("chain", "draw"), values) for name, values in columns.items()})
    return dataset.assign_coords({dim: np.arange(size) for dim, size in dataset.sizes.items()})


def _start_chains(
    problem: Problem, modes: list[Mode], priors: Priors, settings: Posterior, rng: np.random.Generator
) -> tuple[list[Mode], list[_ModeChains]]:
    """Returns the modes that are truly apart, and chains for the first ones, which are heavy enough to matter."""
    free, (main, *others) = _ModeChains(problem, modes[0], priors, settings, rng), modes
    positions, apart = problem.position(free.weighted.point), []
    for mode in others:
        if mode.is_visited(positions):
            main = main._replace(starts=main.starts + mode.starts)
        else:
            apart.append(mode)
    modes = [main, *apart]
    heavy = [mode for mode in modes[:MOST_MODES] if mode.log_mass > main.log_mass + np.log(LEAST_SAMPLED)]
    log.info(f"modes: {len(modes)} found, and {len(heavy)} heavy enough to sample")
    if len(heavy) == 1:
        return modes, [free]
    peaks, covariances, log_masses = map(np.array, zip(*(mode[:3] for mode in heavy), strict=True))
    return modes, [
        _ModeChains(
            problem._replace(region=Region.around(peaks, covariances, log_masses, own)), mode, priors, settings, rng
        )
        for own, mode in enumerate(heavy)
    ]


def _converge(runs: list[_ModeChains], needed: Convergence) -> tuple[np.ndarray, list[_ModeChains]]:
    """Returns the weight of each mode, and those that had to converge."""
    for extensions_left in reversed(range(needed.rounds)):
        weights = softmax([run.log_mass for run in runs])
        judged = {
            run: weight / weights.max() for run, weight in zip(runs, weights, strict=True) if weight > LEAST_JUDGED
        }
        pending = [run for run, share in judged.items() if not run.meets(needed.for_share(share))]
        if not pending:
            return weights, list(judged)
        for run in pending if extensions_left else ():
            run.extend()
    needed = needed.for_share(judged[pending[0]])
    raise NotConverged(
        f"the chains have not converged after {pending[0].state}, where below {needed.r_hat:.3g} and above "
        f"{needed.ess:.0f} are needed. No posterior was written. Raise posterior.warmup and posterior.draws"
    )


def sample(
    model: Any,
    target: Target,
    priors: Priors,
    settings: Posterior,
    seed: Sequence[int],
    needed: Convergence = FOR_A_RESULT,
    candidates: np.ndarray | None = None,
    space: ParameterSpace = ParameterSpace(()),  # noqa: B008
) -> xr.DataTree:
    """In ArviZ's layout, with the diagnostics at the root. `candidates` are further starts, on the unit cube.

    The `space` gives the units, and the parameters that follow from ratios.
    """
    problem, rng = Problem.of(model, target, priors), np.random.default_rng(seed)
    found = find_modes(problem, settings.starts, candidates, rng)
    modes, runs = _start_chains(problem, found, priors, settings, rng)
    weights, judged = _converge(runs, needed)
    peaks = problem.point(np.array([mode.peak for mode in modes]))

    draws, which = _mixed(runs, weights, rng)
    samples = _parameters(draws.point, priors, space.ratios)
    posterior = _group(samples)
    for name in samples.keys() & space.by_name.keys():
        posterior[name].attrs["units"] = space.by_name[name].unit or "1"
    root = diagnose(samples, _varying(priors, space.ratios)).assign(
        components=len(target.z),
        efficiency=min(run.efficiency for run in judged),
        pareto_k=max(pareto_k(run.weighted.log_weight) for run in judged),
        divergences=sum(int(run.weighted.diverging.sum()) for run in runs),
        trajectories=sum(run.weighted.diverging.size for run in runs),
        clones=sum(run.clones for run in runs),
    )
    statistics = dict(zip(Draws._fields[2:], draws[2:], strict=True)) | {"mode": which}
    return xr.DataTree.from_dict(
        {
            "/": root,
            "posterior": posterior,
            "sample_stats": _group(statistics),
            "modes": _modes_group(modes, runs, peaks, priors),
        }
    )

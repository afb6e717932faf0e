"""Whether a result can be trusted: each check as a verdict, a number, its limit and a sentence."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

from hicbayes.emulator.prediction import emulate, on_held_out
from hicbayes.inference.limits import FOR_A_RESULT
from hicbayes.report.checks import Validation
from hicbayes.report.fit import Fit
from hicbayes.report.results import Results

SEVERITY = ("fail", "warn", "pass", "not run")
# Each pair is the limit for a warning, and then that for a failure.
_UNLIKELY = 0.05, 0.001  # chances
_NUMERICAL = 1 / 3, 1.0  # over the assumed errors; a third widens them by 5%
_MISCALIBRATED = 1.5, 2.5  # actual over stated errors
_DIVERGENT = 0.01, 0.1  # of the trajectories
_UNCONVERGED = 0.1, 0.5  # of the closure tests
_UNSAMPLED = 0.01, 0.1  # of the posterior
_HEAVY_TAIL = 0.7  # Pareto k, above which importance weights cannot be relied on
_TOO_GOOD = 0.99  # chance of a worse fit
_LEAST_TRUTHS = 20


class Verdict(NamedTuple):
    verdict: str
    value: float
    limit: float
    words: str


def _below(value: float, limits: tuple[float, float], words: str) -> Verdict:
    """For a value that should stay below its limits. One that is not a number fails."""
    warning, failure = limits
    if not value <= failure:
        return Verdict("fail", value, failure, words)
    return Verdict("warn" if value > warning else "pass", value, warning, words)


def _worst(first: Verdict, *others: Verdict) -> Verdict:
    """With the words of the first, and of all others that do not pass."""
    worst = min([first, *others], key=lambda one: SEVERITY.index(one.verdict))
    told = [one.words for one in others if one.verdict != "pass"]
    return worst._replace(words=" ".join([*told, first.words]))


def _not_run(words: str) -> Verdict:
    return Verdict("not run", np.nan, np.nan, words)


def convergence(fit: Fit) -> Verdict:
    found, modes = fit.diagnostics, fit.group("modes")
    weights = ", ".join(f"{weight:.0%}" for weight in modes.weight.values if weight >= 0.005)
    shape = (
        f"The posterior has several modes, with the weights {weights}."
        if "," in weights
        else "One mode holds the posterior."
    )
    return _worst(
        _below(
            found["r_hat"],
            (FOR_A_RESULT.r_hat, 1.05),
            f"The chains agree, with R-hat up to {found['r_hat']:.3f} and at least {found['ess']:.0f} effective draws. "
            + shape,
        ),
        _below(
            found["divergences"] / found["trajectories"],
            _DIVERGENT,
            f"{found['divergences']} of {found['trajectories']} trajectories diverged, so a region may be missed.",
        ),
        _below(
            found["pareto_k"],
            (_HEAVY_TAIL, np.inf),
            f"A few draws outweigh the rest (Pareto k = {found['pareto_k']:.2f}), so the far tails are uncertain.",
        ),
        _below(
            found["clones"], (0, np.inf), "Some chains were restarted from others, so they agree in part by descent."
        ),
        _below(float(modes.weight[~modes.sampled].sum()), _UNSAMPLED, "There are more modes than can be sampled."),
    )


def goodness_of_fit(fit: Fit) -> Verdict:
    p, (warning, failure) = fit.diagnostics["p_value"], _UNLIKELY
    numbers = f"On all {fit.diagnostics['points']} points, the squared distance is {fit.diagnostics['distance']:.0f}"
    if not p >= failure:
        words = "The model misses the data by more than the assumed errors, so the intervals do not hold."
        return Verdict("fail", p, failure, f"{words} {numbers}, and the chance of a worse fit is {p:.1g}.")
    numbers += f", and the chance of a worse fit is {f'over {_TOO_GOOD}' if p > _TOO_GOOD else f'{p:.2g}'}."
    if p < warning:
        return Verdict("warn", p, warning, f"The model is in tension with the data. {numbers}")
    if p > _TOO_GOOD:
        words = "The fit is too good: the assumed errors are too large, or are not independent as assumed."
        return Verdict("warn", p, _TOO_GOOD, f"{words} {numbers}")
    return Verdict("pass", p, warning, f"The model describes the data within the assumed errors. {numbers}")


def _size(results: Results, errors: list[np.ndarray], what: str, remedy: str) -> Verdict:
    """Of a numerical error, given for each system's data, against the assumed errors of the fitted points."""
    fitted = np.concatenate([system.data.fitted.values for system in results.systems.values()])
    ratio = np.concatenate(errors)[fitted] / results.fits[0].group("goodness").assumed_error.values
    worst, size = results.deviations.iloc[np.nan_to_num(ratio, nan=np.inf).argmax()], np.sqrt((ratio**2).mean())
    verdict = _below(
        size,
        _NUMERICAL,
        f"{what} is {size:.0%} of the assumed errors on average, and at worst {ratio.max():.0%}, for "
        f"{worst.system} {worst.observable} at {worst.centrality_low:g}-{worst.centrality_high:g}%.",
    )
    return verdict if verdict.verdict == "pass" else verdict._replace(words=f"{verdict.words} {remedy}")


def _numerical(results: Results, source: str, what: str, remedy: str) -> Verdict:
    errors = [np.sqrt(np.diag(one.observables.covariance.sel(source=source))) for one in results.systems.values()]
    return _size(results, errors, what, remedy)


def surrogate(results: Results) -> Verdict:
    if results.campaign.source != "network":
        return _not_run("This campaign has no network.")
    return _numerical(results, "surrogate", "The network's error", "Raise design.points and events.check.")


def sampling(results: Results) -> Verdict:
    return _numerical(results, "sampling", "The error from the number of events", "Append a block to events.per_point.")


def resolution(results: Results) -> Verdict:
    if results.campaign.tables:
        return _not_run("The numerical error of the other code is not known, and is not in the likelihood.")
    if not results.campaign.events.paired:
        return _not_run("The grid's error was not measured, and is not in the likelihood: set events.paired.")
    return _numerical(results, "resolution", "The grid's error", "Lower model.dx, or raise events.paired.")


def emulator(results: Results) -> Verdict:
    errors, pulls = [], []
    for system in results.systems.values():
        errors.append(np.sqrt((emulate(system.emulator, results.draws[::5])[1] ** 2).mean(axis=0)))
        mean, truth, error = on_held_out(system.emulator, system.observables)
        pulls.append(((mean - truth) / error)[:, system.data.fitted.values].ravel())
    excess = np.sqrt(np.mean(np.concatenate(pulls) ** 2))
    remedy = {"network": "Raise observables.points.", "hydrodynamics": "Raise design.points.", "runs": "Add runs."}
    return _worst(
        _size(results, errors, "The emulator's error in the posterior", remedy[results.campaign.source]),
        _below(excess, _MISCALIBRATED, f"At held-out points it misses by {excess:.1f} times its stated error."),
    )


def _calibrated(coverage: pd.DataFrame, kind: str) -> Verdict:
    truths = int(coverage.truths.max()) if len(coverage) else 0
    if truths < _LEAST_TRUTHS:
        words = f"In a calibration on {truths} {kind}, no coverage can be judged: raise validation.prior_truths."
        return Verdict("warn", truths, _LEAST_TRUTHS, words)
    # The least coverage that chance allows, for the worst of this many parameters.
    warning, failure = (binom.ppf(chance / len(coverage), truths, 0.9) / truths for chance in _UNLIKELY)
    least, most = coverage.coverage_90.min(), coverage.coverage_90.max()
    words = f"In a calibration on {truths} {kind}, the 90% intervals cover {least:.0%} to {most:.0%} of them."
    verdict = "fail" if least < failure else "warn" if least < warning else "pass"
    return Verdict(verdict, least, failure if verdict == "fail" else warning, words)


def closure(validation: Validation | None) -> Verdict:
    if validation is None:
        return _not_run("Run “snakemake validate” for closure tests.")
    calibration, pull = validation.coverage[validation.coverage.sigma_th > 0], max(validation.pulls, default=0)
    others = (
        _below(
            pull,
            _MISCALIBRATED,
            f"Full hydrodynamics differs from the emulator by {pull:.1f} times the expected error.",
        ),
        _below(
            validation.unconverged / validation.tests,
            _UNCONVERGED,
            f"{validation.unconverged} of {validation.tests} closure tests did not converge, and are left out.",
        ),
    )
    hydro = validation.hydro_coverage
    judged = (
        [_calibrated(hydro, "truths from full hydrodynamics")]
        if len(hydro) and hydro.truths.max() >= _LEAST_TRUTHS
        else []
    )
    return _worst(_calibrated(calibration, "known truths"), *others, *judged)


class Verdicts:
    def __init__(self, results: Results, validation: Validation | None):
        self._of_fit = {fit: {"convergence": convergence(fit), "fit": goodness_of_fit(fit)} for fit in results.fits}
        checks = [surrogate, *[sampling] * (results.campaign.source == "hydrodynamics"), emulator, resolution]
        self._shared = {check.__name__: check(results) for check in checks}
        self._shared["closure"] = closure(validation)
        self.main = self._of_fit[results.fits[0]] | self._shared
        self.others = {fit.name: _worst(*reversed(self._of_fit[fit].values())) for fit in results.fits[1:]}
        self.others |= {
            name: Verdict("fail", np.nan, np.nan, f"It has no result: {cause}.") for name, cause in results.failures
        }

    @property
    def failed(self) -> list[str]:
        """Of the main fit."""
        return [name for name, one in self.main.items() if one.verdict == "fail"]

    def label(self, fit: Fit) -> str:
        """Such as `fail: fit; warn: emulator`, or `pass`."""
        checks = self._of_fit[fit] | self._shared
        names = {kind: [name for name, one in checks.items() if one.verdict == kind] for kind in SEVERITY[:2]}
        return "; ".join(f"{kind}: {' '.join(own)}" for kind, own in names.items() if own) or "pass"

    @property
    def table(self) -> pd.DataFrame:
        rows = [(name, *one[:3]) for name, one in (self.main | self.others).items()]
        return pd.DataFrame(rows, columns=["check", "verdict", "value", "limit"])

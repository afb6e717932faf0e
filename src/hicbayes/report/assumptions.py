"""What a fit assumes, in words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hicbayes.config import Campaign
from hicbayes.config.paths import with_file_names
from hicbayes.physics.priors import Shaped


def error_model(campaign: Campaign) -> str:
    settings, size = campaign.likelihood, f"{100 * campaign.posterior.sigma_th[0]:g}%"
    size = f"0 to {settings.theory_fitted:.0%}, fitted" if settings.theory_fitted else size
    correlations = [
        *[f"correlated over {settings.theory_length:g}% of centrality"] * bool(settings.theory_length),
        *[f"with {settings.theory_shared:.0%} of its variance common to each observable"]
        * bool(settings.theory_shared),
    ]
    systematic = f"systematic errors correlated over {settings.systematic_length:g}% of centrality"
    return "; ".join(
        [
            f"a theory uncertainty of {size}, {' and '.join(correlations) or 'independent on each point'}",
            systematic if settings.systematic_length else "independent experimental errors",
            "a fitted nonflow term" if settings.nonflow else "no nonflow",
            *["an error of the derived p_sat"] * settings.saturation_error,
        ]
    )


def model(campaign: Campaign) -> str:
    if campaign.tables:
        return "the model of the runs"
    chain, name = campaign.chain, Path(campaign.model.equation_of_state).name
    return "; ".join(
        [
            f"{chain.initial_state.label} initial states" + " and free streaming" * chain.streams,
            f"{chain.viscosity.label} form of the viscosities",
            f"the equation of state {name}",
            f"{campaign.model.freeze_out} freeze-out",
        ]
    )


def remarks_on_systems(campaign: Campaign) -> list[str]:
    systems = [] if campaign.tables else map(campaign.system, campaign.systems)
    return [f"{one.label}: {remark}" for one in systems if (remark := campaign.chain.initial_state.remark_on(one))]


def prior(belief: tuple[float, float]) -> str:
    low, high = (f"{end:.4g}".replace("-", "\N{MINUS SIGN}") for end in belief)
    return (
        "fixed"
        if belief[0] == belief[1]
        else f"{low} to {high}" + (f", {belief.words}" if isinstance(belief, Shaped) else "")
    )


def _flat(change: Any, prefix: str) -> Iterator[str]:
    if isinstance(change, dict):
        for key, value in change.items():
            yield from _flat(value, f"{prefix}.{key}")
    else:
        yield f"{prefix[1:]} = {change}".replace("'", "")


def change_of(campaign: Campaign, scenario: str) -> str:
    return "; ".join(_flat(with_file_names(campaign.changes.get(scenario, {})), ""))

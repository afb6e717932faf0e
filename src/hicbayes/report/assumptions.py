"""What a fit assumes, in words."""

from collections.abc import Iterator
from typing import Any

from hicbayes.config import Campaign
from hicbayes.config.paths import with_file_names
from hicbayes.physics.systems import BEAMS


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


def origin_of_p_sat(campaign: Campaign, name: str) -> str:
    system = campaign.system(name)
    if system.energy not in BEAMS:
        return "derived: interpolated in ln √s, as is sigma_NN"
    return "derived" if system.saturation_error else "published"


def _flat(change: Any, prefix: str) -> Iterator[str]:
    if isinstance(change, dict):
        for key, value in change.items():
            yield from _flat(value, f"{prefix}.{key}")
    else:
        yield f"{prefix[1:]} = {change}".replace("'", "")


def change_of(campaign: Campaign, scenario: str) -> str:
    return "; ".join(_flat(with_file_names(campaign.changes).get(scenario, {}), ""))

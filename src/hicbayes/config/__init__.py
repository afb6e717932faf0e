"""The settings of a campaign, checked before any job starts."""

from hicbayes.config.campaign import Campaign
from hicbayes.config.loading import assign, load, read_file, validate
from hicbayes.config.stages import MOST_CHECK_POINTS, Emulator, Likelihood, Posterior, Surrogate

__all__ = [
    "MOST_CHECK_POINTS",
    "Campaign",
    "Emulator",
    "Likelihood",
    "Posterior",
    "Surrogate",
    "assign",
    "load",
    "read_file",
    "validate",
]

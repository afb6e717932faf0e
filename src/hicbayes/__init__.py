"""Bayesian inference of the viscosity of the quark-gluon plasma. "The paper" is cited in the README."""

from typing import TYPE_CHECKING, Any

from hicbayes.support.errors import HicbayesError

if TYPE_CHECKING:
    from hicbayes.api import class_averages, evolve, open_campaign, simulate

__all__ = ["HicbayesError", "class_averages", "evolve", "open_campaign", "simulate"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a command or a job does not wait for all of the package."""
    if name not in __all__:
        raise AttributeError(name)
    from hicbayes import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__

"""The user's own systems, cuts, classes and data."""

import itertools
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from hicbayes.config.common import OneOrMore, require_known
from hicbayes.observables.catalogue import CLASSES, FAMILIES, OBSERVABLES
from hicbayes.physics.parameters import Settings
from hicbayes.physics.systems import BEAMS, NUCLEI, Nucleus

LARGEST_RADIUS = 8.6  # fm, to which the surrogate's image holds the whole event
LARGEST_CENTRALITY = CLASSES[-1][1]


def _known_observable(name: str) -> str:
    require_known([name], [*OBSERVABLES, *FAMILIES], "observable")
    return name


type ObservableNames = OneOrMore[Annotated[str, AfterValidator(_known_observable)]]


class Collision(Settings):
    nucleus: Nucleus
    """Au, Pb, Xe, or the keys below. Both beams have it."""
    energy: float = Field(ge=min(BEAMS), le=max(BEAMS))
    """sqrt(s_NN) in GeV. Between the paper's energies, p_sat and sigma_NN are interpolated."""

    @field_validator("nucleus", mode="before")
    @classmethod
    def _by_name(cls, nucleus: Any) -> Any:
        if isinstance(nucleus, str):
            require_known([nucleus], NUCLEI, "nucleus")
            return NUCLEI[nucleus]
        return nucleus

    @field_validator("nucleus")
    @classmethod
    def _fits_the_image(cls, nucleus: Nucleus) -> Nucleus:
        from hicbayes.physics.nuclei import largest_radius  # SciPy, which most configs need not wait for

        if (reach := largest_radius(nucleus)) > LARGEST_RADIUS:
            raise ValueError(f"reaches {reach:.2f} fm, and the limit is {LARGEST_RADIUS}: lower its radius or betas")
        return nucleus


class SeriesRule(Settings):
    systems: OneOrMore[str] | None = None
    """To which it applies. The default is all."""
    observables: ObservableNames | None = None
    """To which it applies, as names or families. The default is all."""
    classes: tuple[Annotated[float, Field(ge=0, le=LARGEST_CENTRALITY)], ...] | None = Field(None, max_length=41)
    """Edges in percent, such as [0, 10, 30, 50]."""
    pt_min: float | None = Field(None, ge=0, le=3)
    """In GeV. Built-in data are not compared with a series whose cuts differ from the experiment's."""
    pt_max: float | None = Field(None, gt=0, le=100)
    """In GeV."""
    eta_max: float | None = Field(None, gt=0, le=3)
    """For charged particles."""
    cumulant_bin: float | None = Field(None, ge=0.5, le=100)
    """Width in percent of the bins in which cumulants are formed."""

    @field_validator("classes")
    @classmethod
    def _rising(cls, edges: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if edges is not None and (len(edges) < 2 or any(low >= high for low, high in itertools.pairwise(edges))):
            raise ValueError("must be two or more rising edges, such as [0, 10, 30, 50]")
        return edges


class Data(Settings):
    files: tuple[Path, ...] = ()
    """Your own measurements. Their rows replace the built-in ones of the same system and observable."""
    observables: ObservableNames | None = None
    """The observables or families to fit. The default is the paper's, and all that your files hold."""
    leave_out: tuple[str, ...] = ()
    """Systems, observables or families that are only predicted."""
    centrality: tuple[float, float] = (0, LARGEST_CENTRALITY)
    """Only classes within this range are fitted."""

    @field_validator("files", "leave_out", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        low, high = self.centrality
        if low >= high:
            raise ValueError(f"centrality is reversed or empty: write [{high:g}, {low:g}]")
        return self

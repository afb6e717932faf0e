"""The user's own systems, cuts, classes and data."""

import itertools
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hicbayes.config.common import Name, OneOrMore
from hicbayes.observables.catalogue import CLASSES
from hicbayes.physics.nuclei.configurations import read_configurations
from hicbayes.physics.nuclei.shapes import Nucleus
from hicbayes.physics.nuclei.systems import ENERGIES, System, collide
from hicbayes.support.settings import Settings

LARGEST_CENTRALITY = CLASSES[-1][1]


class Collision(Settings):
    nucleus: Nucleus | None = None
    """Of both beams: Au, Pb, Xe, p, d, a file of configurations, or the keys below."""
    projectile: Nucleus | None = None
    """As `nucleus`, for one beam."""
    target: Nucleus | None = None
    """As `nucleus`, for the other."""
    energy: float = Field(ge=10, le=100_000)
    """sqrt(s_NN) in GeV. From 190 to 5600, p_sat and sigma_NN follow from those at the paper's energies."""
    sigma_nn: float | None = Field(None, ge=10, le=150)
    """The inelastic nucleon-nucleon cross section in mb, which any other energy needs."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.nucleus or (self.projectile and self.target)):
            raise ValueError("needs `nucleus`, or both `projectile` and `target`")
        if not (self.sigma_nn or ENERGIES[0] <= self.energy <= ENERGIES[1]):
            raise ValueError(f"needs sigma_nn, in mb, at an energy outside {ENERGIES[0]} to {ENERGIES[1]} GeV")
        return self

    def system(self, name: str) -> System:
        beams = []
        for nucleus in self.projectile or self.nucleus, self.target or self.nucleus:
            assert nucleus
            if nucleus.file:
                count = read_configurations(nucleus.file, nucleus.nucleons).shape[1]
                nucleus = nucleus.model_copy(update={"nucleons": count})
            beams.append(nucleus)
        return collide(name, beams[0], beams[1], self.energy, self.sigma_nn)


class Runs(Settings):
    files: dict[Name, OneOrMore[Path]] = Field({}, max_length=20)
    """Another code's tables of design points and observables, by system. The campaign then starts at the emulator."""
    identified_yields: Literal["one_charge", "both_charges"] | None = None
    """What the tables' dN_dy count, if they are to be compared with the built-in data."""


class SeriesRule(Settings):
    systems: OneOrMore[str] | None = None
    """To which it applies. The default is all."""
    observables: OneOrMore[str] | None = None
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
    observables: OneOrMore[str] | None = None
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

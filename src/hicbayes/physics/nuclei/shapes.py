"""What a nucleus is: a Woods-Saxon density, a proton, a deuteron, or a file of configurations."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from hicbayes.support.errors import suggestion
from hicbayes.support.settings import Settings

MOST_NUCLEONS = 250
LARGEST_RADIUS = 10.0  # fm, to which the surrogate's image holds most of an event


class Nucleus(Settings):
    nucleons: int | None = Field(None, ge=1, le=MOST_NUCLEONS)
    """The mass number. 1 is a proton, and 2 a deuteron."""
    radius: float | None = Field(None, ge=0.5, le=8)
    """R of the Woods-Saxon density, in fm."""
    diffuseness: float | None = Field(None, ge=0.1, le=1)
    """Its surface thickness, in fm."""
    beta_2: float = Field(0.0, ge=-1, le=1)
    """Quadrupole deformation."""
    beta_3: float = Field(0.0, ge=-0.5, le=0.5)
    """Octupole deformation."""
    beta_4: float = Field(0.0, ge=-0.5, le=0.5)
    """Hexadecapole deformation."""
    gamma: float = Field(0.0, ge=0, le=60)
    """Triaxiality in degrees: 0 is prolate, and 60 oblate."""
    w: float = Field(0.0, ge=-0.5, le=2)
    """The density has the factor 1 + w r^2/R^2."""
    protons: int | None = Field(None, ge=1, le=MOST_NUCLEONS)
    """Their number, which neutrons with a shape of their own need."""
    neutron_radius: float | None = Field(None, ge=0.5, le=8)
    """R of the neutrons, in fm, if it is not that of the protons."""
    neutron_diffuseness: float | None = Field(None, ge=0.1, le=1)
    """The neutrons' surface thickness, in fm, if it is not that of the protons."""
    file: Path | None = None
    """Configurations of nucleons, in place of a density."""

    @property
    def is_woods_saxon(self) -> bool:
        return self.file is None and (self.nucleons or 0) > 2

    @property
    def kinds(self) -> list[tuple[int, float, float]]:
        """The number, radius and diffuseness of all nucleons, or of the protons and then the neutrons."""
        assert self.nucleons and self.radius and self.diffuseness
        if not (self.protons and (self.neutron_radius or self.neutron_diffuseness)):
            return [(self.nucleons, self.radius, self.diffuseness)]
        neutrons = self.neutron_radius or self.radius, self.neutron_diffuseness or self.diffuseness
        return [(self.protons, self.radius, self.diffuseness), (self.nucleons - self.protons, *neutrons)]

    def surface(self, cos_theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        """The radius in this direction, over R."""
        y_20, y_30, y_40 = (
            np.sqrt((2 * n + 1) / (4 * np.pi)) * np.polynomial.Legendre.basis(n)(cos_theta) for n in (2, 3, 4)
        )
        y_22 = np.sqrt(15 / (16 * np.pi)) * (1 - cos_theta**2) * np.cos(2 * phi)  # the real harmonic
        gamma = np.radians(self.gamma)
        return 1 + self.beta_2 * (np.cos(gamma) * y_20 + np.sin(gamma) * y_22) + self.beta_3 * y_30 + self.beta_4 * y_40

    @property
    def stretch(self) -> tuple[float, float]:
        """The least and the largest radius, over R."""
        radii = self.surface(np.linspace(-1, 1, 201)[:, None], np.array([0, np.pi / 2]))
        return float(radii.min()), float(radii.max())

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if given not in NUCLEI and not Path(given).suffix:
            raise ValueError(f"unknown nucleus {given!r}{suggestion(given, NUCLEI)}")
        return NUCLEI[given].model_dump() if given in NUCLEI else {"file": given}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.file or self.nucleons):
            raise ValueError("needs nucleons, or a file")
        if not self.is_woods_saxon:
            for key in self.model_dump(exclude_defaults=True, exclude={"nucleons", "protons", "file"}):
                raise ValueError(f"{key} belongs to a Woods-Saxon nucleus, and not to p, d or a file")
            return self
        for key in (key for key in ("radius", "diffuseness") if getattr(self, key) is None):
            raise ValueError(f"{key} is missing")
        if (self.neutron_radius or self.neutron_diffuseness) and not 0 < (self.protons or 0) < (self.nucleons or 0):
            raise ValueError("neutrons with a shape of their own need `protons`, below `nucleons`")
        least, most = self.stretch
        if (reach := most * max(radius for _, radius, _ in self.kinds)) > LARGEST_RADIUS:
            raise ValueError(f"reaches {reach:.2f} fm, and the limit is {LARGEST_RADIUS:g}: lower its radius or betas")
        if least <= 0:
            raise ValueError("its surface passes through its centre: lower its betas")
        return self


NUCLEI = {
    "p": Nucleus(nucleons=1),
    "d": Nucleus(nucleons=2),
    "Au": Nucleus(nucleons=197, radius=6.38, diffuseness=0.55),
    "Pb": Nucleus(nucleons=208, radius=6.7, diffuseness=0.55),
    "Xe": Nucleus(nucleons=129, radius=5.49, diffuseness=0.54, beta_2=0.162, beta_4=-0.003),
}


def element_of(nucleus: Nucleus) -> str | None:
    """The name of the built-in nucleus of its mass number."""
    return next((name for name, known in NUCLEI.items() if known.nucleons == nucleus.nucleons), None)

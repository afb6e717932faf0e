"""The sizes and methods of each stage."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from hicbayes.config.common import Name, OneOrMore
from hicbayes.config.priors import by_parameter
from hicbayes.support.plugins import Plugin
from hicbayes.support.settings import Settings

MOST_CHECK_POINTS = 32  # the end of the second round's pool is kept for them


class Design(Settings):
    points: OneOrMore[Annotated[int, Field(ge=1, le=20_000)]] = (480,)
    """Points of the Latin hypercube. To add more, append a block: [480, 100]."""
    posterior_points: int = Field(0, ge=0, le=20_000)
    """Points of a second round, drawn from the first posterior. 0 means one round."""
    ranges: Annotated[dict[str, tuple[float, float]], BeforeValidator(by_parameter)] = Field({})
    """The box that the design fills, by parameter, where it is wider than the prior."""
    keep_ranges: bool = True
    """Whether priors that lie within an earlier design of this campaign go on with it, and run no events."""
    redraw: int = Field(0, ge=0)
    """Those points stay once drawn. Raise this number to draw them anew, and run their hydrodynamics."""


class Events(Settings):
    per_point: OneOrMore[Annotated[int, Field(ge=1, le=20_000)]] = (8,)
    """Full events for each design point and system. To add more, append a block: [8, 4]."""
    per_job: int = Field(480, ge=1, le=1_000_000)
    """About how many events one job runs. Results do not depend on it."""
    check: int = Field(400, ge=40, le=200_000)
    """Unseen events of each system and check point, which measure the error of the surrogate."""
    check_points: int = Field(4, ge=1, le=MOST_CHECK_POINTS)
    """With two rounds, how many posterior points are checked. One round checks at `parameters` alone."""
    paired: int = Field(60, ge=0, le=20_000)
    """Events of each system run at both dx and dx/2, which measure the resolution bias. 0, or at least 40."""
    scenario_check: int = Field(200, ge=40, le=20_000)
    """Full events that test the surrogate on a nucleus which a scenario has changed."""

    @field_validator("paired")
    @classmethod
    def _fill_every_class(cls, count: int) -> int:
        if 0 < count < 40:
            raise ValueError("must be 0, or at least 40 so that every centrality class has two events")
        return count


class Surrogate(Settings):
    image_cells: Literal[32, 64, 128, 256] = 32
    """Side of the image, which is 21 fm across."""
    blocks: tuple[Annotated[int, Field(ge=1, le=64)], ...] = Field((2, 2, 2, 2), min_length=1, max_length=4)
    """Layers in each block of the DenseNet-BC."""
    growth: int = Field(8, ge=2, le=64)
    """Channels that each layer adds."""
    width: int = Field(64, ge=8, le=1024)
    """Units in the dense layers."""
    head_epochs: int = Field(120, ge=1, le=10_000)
    """Epochs that train the dense layers on the known geometry alone, which is fast."""
    epochs: int = Field(15, ge=0, le=10_000)
    """Epochs that then train the whole network, or 0 for no trunk. A second round repeats both, these for half."""
    batch: int = Field(64, ge=4, le=4096)
    """Events per step."""
    learning_rate: float = Field(1e-2, gt=0, le=0.1)
    """Peak of Adam's cosine schedule."""


def _names_code(text: str) -> str:
    if not Plugin.parse(text):
        raise ValueError(f"{text!r} must have the form FILE.py:NAME")
    return text


class Observables(Settings):
    source: Literal["network", "hydrodynamics"] = "network"
    """`hydrodynamics` skips the network, and averages `events.per_point` full events at each point of the design."""
    own: dict[Name, Annotated[str, AfterValidator(_names_code)]] = Field({}, max_length=50)
    """Your own observables, by name, each as FILE.py:NAME."""
    points: int = Field(400, ge=20, le=2000)
    """Points at which the surrogate trains the emulator. A second round adds as many, from the first posterior."""
    held_out: int = Field(50, ge=5, le=5000)
    """Further points, which only validate the emulator."""
    events: int = Field(8000, ge=40, le=2_000_000)
    """Surrogate events at each point, for each system, where all points can share their initial states."""
    fresh_events: int = Field(1000, ge=40, le=200_000)
    """As many, where each point needs initial states of its own. The emulator then averages over their noise."""


class Emulator(Settings):
    variance: float = Field(0.999, ge=0.5, lt=1)
    """The part of the variance that the emulated components keep."""
    iterations: int = Field(60, ge=1, le=5000)
    """Steps that tune the kernels."""


class Likelihood(Settings):
    space: Literal["components", "observables"] = "components"
    """Compare the fitted data's principal components, as the paper does, or every point, as scenarios do."""
    variance: float = Field(0.99, ge=0.5, lt=1)
    """The part of the variance that those components hold."""
    theory_length: float = Field(0.0, ge=0, le=1000)
    """The theory errors of one series are correlated as exp(-distance/this), in percent of centrality."""
    theory_shared: float = Field(0.0, ge=0, le=1)
    """The part of the theory variance that one observable shares over all classes and systems."""
    theory_fitted: float = Field(0.0, ge=0, le=1)
    """If above 0, the theory uncertainty is a parameter, uniform from 0 to this."""
    systematic_length: float = Field(0.0, ge=0, le=1000)
    """As `theory_length`, for the experiments' systematic errors."""
    nonflow: float = Field(0.0, ge=0, le=10)
    """If above 0, v_n{2}^2 gains g_n/(dN_ch/d eta), and each g_n is a parameter, uniform from 0 to this."""
    saturation_error: bool = False
    """Whether the yields of a system share an error of twice that of its derived p_sat."""

    @property
    def on_all_points(self) -> bool:
        return self.space == "observables"


class Posterior(Settings):
    sigma_th: OneOrMore[Annotated[float, Field(ge=0, le=1)]] = (0.2, 0.1, 0.3)
    """Theory uncertainties, as fractions of the measured values. The first is the main result."""
    chains: int = Field(4, ge=2, le=256)
    """Chains of Hamiltonian Monte Carlo, in each mode."""
    starts: int = Field(48, ge=4, le=10_000)
    """Draws of the prior from which the search for modes climbs."""
    warmup: int = Field(400, ge=50, le=100_000)
    """Adaptation steps of each chain."""
    draws: int = Field(1000, ge=20, le=1_000_000)
    """Draws of each chain. As many again are added, up to seven times, until the chains have converged."""


class Validation(Settings):
    posterior_truths: int = Field(20, ge=1, le=1000)
    """Closure tests at points of the posterior, with the experimental errors alone."""
    prior_truths: int = Field(100, ge=1, le=10_000)
    """Closure tests at points of the prior, with noise and a theory uncertainty of 10%."""
    hydro_truths: int = Field(0, ge=0, le=1000)
    """Further such tests, whose data come from full hydrodynamics in place of the network."""
    hydro_events: int = Field(160, ge=40, le=200_000)
    """Full events of each system at each of those."""
    events: int = Field(1000, ge=40, le=200_000)
    """Full events of each system at the posterior median."""

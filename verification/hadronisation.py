"""The spectra against a direct Cooper-Frye sum, a Monte Carlo of the decays, and conservation laws."""

import functools
from collections import defaultdict

import numpy as np
from scipy.interpolate import CubicSpline

from hicbayes.events.simulation import outcomes_dataset
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.physics import HBAR_C
from hicbayes.physics.collision import Event, Outcome, emit
from hicbayes.physics.evolution import History, evolve
from hicbayes.physics.freezeout.surface import Surface
from hicbayes.physics.hadronic.gas import frozen_gas, momentum_grid
from hicbayes.physics.hadronic.species import KAON, PION, PROTON
from hicbayes.physics.hadronic.thermal import radial_functions
from hicbayes.physics.hydro.fluid import Fluid
from hicbayes.physics.hydro.tensors import Flow, Traceless, boost
from verification import DEVICE, Result, largest, lead_event, matter_at
from verification.textbook import METRIC, boost_matrix, laboratory_shear

SPECIES = (PION, KAON, PROTON)
FLOW_CUT = Cut(0.2, 3)


@functools.cache
def lumpy_surface(centrality=30):
    """With the history of the event."""
    matter = matter_at()
    initial = lead_event(matter, centrality).for_hydrodynamics
    surface, history, _ = evolve(Fluid([initial], matter.table[None], [0], matter.model, DEVICE))
    return Surface(*map(DEVICE.to_host, surface)), history


def from_tables(matter, surface):
    """[species, (yield, mean p_T, V_2, V_3, V_4)]."""
    ((viscous,), (ideal,)), _ = emit(Surface(*map(DEVICE.xp.asarray, surface)), [Event(matter, None)])
    event = outcomes_dataset(
        [Outcome(viscous, ideal, History(1, 1, 0, 0), 1, 0, [])], [matter.parameters], matter.hadrons
    )
    kinds = [("yield", 0, Cut()), ("mean_pt", 0, Cut()), *(("flow", n, FLOW_CUT) for n in (2, 3, 4))]
    quantities = [Quantity(kind, species, n, cut) for species in SPECIES for kind, n, cut in kinds]
    return np.reshape(list(measure(event, quantities).values()), (len(SPECIES), -1))


class Element:
    """One face, with f_0 + delta f written out as docs/physics.md gives it."""

    def __init__(self, matter, face):
        self.hadrons, self.t, self.face = matter.hadrons, float(face.temperature), face
        flow = np.array([face.u_x, face.u_y], float)
        self.boost, self.normal = boost_matrix(flow), np.array([face.normal_tau, face.normal_x, face.normal_y, 0])
        self.pi = laboratory_shear(flow, face.shear_xx, face.shear_xy, face.shear_yy)  # in units of e + P
        # Three points along an expansion at fixed numbers give the derivatives in the bulk correction.
        t = self.t * np.array([0.999, 1, 1.001])
        gas = frozen_gas(self.hadrons, t, max(matter.eos.t_chem, self.t))
        mu_over_t, step = gas.mu / t[:, None], np.log(gas.entropy_density[2] / gas.entropy_density[0])
        self.mu_over_t, self.cooling = mu_over_t[1], np.log(t[2] / t[0]) / step
        self.drift = (mu_over_t[2] - mu_over_t[0]) / step
        self.enthalpy = gas.energy_density[1] + gas.pressure[1]
        grid, everyone = momentum_grid(self.hadrons), np.arange(len(self.hadrons.mass))[:, None]
        _, variance, shape = self._thermal(everyone, grid.energy)
        self.beta_t = -(grid.measure * variance * shape * self.hadrons.mass[:, None] ** 2 / (3 * grid.energy)).sum()

    def _thermal(self, row, energy):
        sign = np.where(self.hadrons.fermion[row], -1, 1)
        f_0 = 1 / (np.exp(np.minimum(energy / self.t - self.mu_over_t[row], 200)) - sign)
        shape = (
            (energy**2 - self.hadrons.mass[row] ** 2) / (3 * energy) - energy * self.cooling - self.t * self.drift[row]
        )
        return f_0, f_0 * (1 + sign * f_0), shape

    def emission(self, row, p):
        """E dN/d^3p of one charge state and spin, for laboratory momenta p[..., mu]."""
        lower = p @ METRIC
        f_0, variance, shape = self._thermal(row, lower @ self.boost[:, 0])
        correction = ((lower @ self.pi) * lower).sum(-1) / (
            2 * self.t**2
        ) + shape * self.face.bulk * self.enthalpy / self.beta_t
        return p @ self.normal * (f_0 + variance * correction) / (2 * np.pi * HBAR_C) ** 3


def _gauss(count, low, high):
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def _moments(pt, phi, weight):
    """The sums from which a yield, a mean p_T and V_2 to V_4 follow."""
    pt, phi, weight = np.broadcast_arrays(pt, phi, weight)
    inside = weight * ((pt > FLOW_CUT.pt_min) & (pt < FLOW_CUT.pt_max))
    return np.array([weight.sum(), (weight * pt).sum(), *((inside * np.exp(1j * n * phi)).sum() for n in (2, 3, 4, 0))])


def _compare(label, found, sums, limit):
    """Flow is judged against the root mean square of the three species."""
    expected = np.column_stack([sums[:, 0], sums[:, 1] / sums[:, 0], sums[:, 2:5] / sums[:, 5:]])
    flow = np.abs(found - expected)[:, 2:] / np.sqrt((np.abs(expected[:, 2:]) ** 2).mean(axis=0))
    ratio = (found / expected).real - 1
    errors = {"yields": ratio[:, 0], "mean p_T": ratio[:, 1], "v2, v3 and v4": flow}
    return [Result(f"{label}: {name}", largest(error), limit) for name, error in errors.items()]


def _some_faces(count):
    """Faces of a real surface from one side of it, so that their flow coefficients are not small."""
    surface, _ = lumpy_surface()
    side = np.flatnonzero(np.abs(np.arctan2(surface.u_y, surface.u_x) - 0.4) < 0.6)
    return surface.take(np.random.default_rng(1).choice(side, count, replace=False))


def direct_sum():
    matter, faces = matter_at(decays=False), _some_faces(120)
    pt, pt_weight = np.concatenate([_gauss(*part) for part in ((8, 0, 0.2), (28, 0.2, 3), (8, 3, 8))], axis=1)[
        :, :, None, None
    ]
    phi, (eta, eta_weight) = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None], _gauss(24, 0, 3.5)
    elements = [Element(matter, faces.take(i)) for i in range(len(faces.event))]
    sums = []
    for species in SPECIES:
        row = matter.hadrons.ids.tolist().index(species)
        mt = np.hypot(matter.hadrons.mass[row], pt)
        p = np.stack(
            np.broadcast_arrays(mt * np.cosh(eta), pt * np.cos(phi), pt * np.sin(phi), mt * np.sinh(eta)), axis=-1
        )
        measure_ = matter.hadrons.degeneracy[row] / 2 * pt * pt_weight * 2 * np.pi / len(phi) * 2 * eta_weight
        sums.append(_moments(pt, phi, measure_ * sum(element.emission(row, p) for element in elements)))
    return _compare(
        "Response tables against a direct Cooper-Frye sum", from_tables(matter, faces), np.array(sums), 0.003
    )


def _isotropic(momentum, mass, rng):
    direction = rng.normal(size=(len(momentum), 3))
    return np.column_stack(
        [np.hypot(momentum, mass), direction * (momentum / np.linalg.norm(direction, axis=1))[:, None]]
    )


def _boosted(p, frame, mass):
    """p, given in the rest frame of a particle with this four-momentum and mass."""
    energy = (frame[:, 0] * p[:, 0] + (frame[:, 1:] * p[:, 1:]).sum(1)) / mass
    return np.column_stack([energy, p[:, 1:] + frame[:, 1:] * ((p[:, 0] + energy) / (frame[:, 0] + mass))[:, None]])


def _decay(p, parent, masses, rng):
    """The daughters' momenta, by successive two-body decays, and the phase-space weights, whose mean is 1."""
    spare = (parent - sum(masses)) * np.sort(rng.random((len(masses) - 2, len(p))), axis=0)[::-1]
    remainders = [*(extra + sum(masses[i + 1 :]) for i, extra in enumerate(spare)), np.full(len(p), masses[-1])]
    daughters, weight = [], np.ones(len(p))
    for mass, rest in zip(masses, remainders, strict=False):
        momentum = np.sqrt(np.maximum(((parent**2 + mass**2 - rest**2) / (2 * parent)) ** 2 - mass**2, 0))
        daughters.append(_boosted(_isotropic(momentum, mass, rng), p, parent))
        p, parent, weight = p - daughters[-1], rest, weight * momentum
    return [*daughters, p], weight / weight.mean()


def _draw_thermal(element, row, count, rng):
    """Weighted momenta of a species and its antiparticle. Boost invariance lets every rapidity count."""
    mass, grid = element.hadrons.mass[row], np.linspace(0, 5, 2001)
    density = grid**2 * np.exp(-(np.hypot(grid, mass) - mass) / (1.15 * element.t))
    cumulative = CubicSpline(grid, density).antiderivative()(grid)
    momentum = np.interp((np.arange(count) + rng.random(count)) / count * cumulative[-1], cumulative, grid)
    rest = _isotropic(momentum, mass, rng)
    volume = 4 * np.pi * cumulative[-1] * np.exp((rest[:, 0] - mass) / (1.15 * element.t)) / count
    p = rest @ element.boost.T
    return p, element.hadrons.degeneracy[row] * element.emission(row, p) * volume / rest[:, 0]


# One face on each side of t_chem, with large stresses. Both emit outwards, so that the weights of the sample do not
# cancel.
_TWO_FACES = Surface(
    np.zeros(2, int),
    *np.float32(
        [
            [5, 0.2, 0.06, -0.03, 0.149, 0.7, 0.3, -0.01, 0.03, -0.02, 0.01],
            [12, 1, -0.2, 0.3, 0.09, 1.3, 0.4, -0.005, -0.04, 0.02, 0.05],
        ]
    ).T,
)


def monte_carlo(hadrons_per_face=3_000_000, seed=2):
    """Every resonance is sampled from two faces and followed down its decay chain."""
    matter, faces, rng = matter_at(), _TWO_FACES, np.random.default_rng(seed)
    hadrons, pools = matter.hadrons, defaultdict(list)
    for element in (Element(matter, faces.take(i)) for i in range(2)):
        # Rare, heavy species get more than their share, since they feed the protons.
        share = hadrons.degeneracy * np.exp(element.mu_over_t - hadrons.mass / element.t) * hadrons.mass**2.5
        for row, count in enumerate((share / share.sum() * hadrons_per_face).astype(int) + 300):
            pools[row].append(_draw_thermal(element, row, count, rng))
    for row in reversed(range(len(hadrons.mass))):
        channels = [channel for channel in hadrons.channels if channel.parent == row]
        if channels:
            p, weight = map(np.concatenate, zip(*pools.pop(row), strict=True))
            chosen = rng.choice(len(channels), len(p), p=[channel.branching_ratio for channel in channels])
            for index in np.unique(chosen):
                daughters, density = _decay(p[chosen == index], hadrons.mass[row], channels[index].masses, rng)
                for daughter, momenta in zip(channels[index].daughters, daughters, strict=True):
                    pools[daughter].append((momenta, weight[chosen == index] * density))
    sums = []
    for species in SPECIES:
        p, weight = map(np.concatenate, zip(*pools[hadrons.ids.tolist().index(species)], strict=True))
        sums.append(_moments(np.hypot(p[:, 1], p[:, 2]), np.arctan2(p[:, 2], p[:, 1]), weight / 2))
    return _compare("Decays against a Monte Carlo", from_tables(matter, faces), np.array(sums), 0.01)


def conservation():
    """The energy flux of all hadrons, from their radial functions, against that of the fluid; and closure."""
    matter, (surface, _) = matter_at(), lumpy_surface()
    temperatures = np.r_[np.linspace(0.04, matter.eos.t_chem, 60), np.linspace(matter.eos.t_chem + 2e-5, 0.15, 3)]
    grid, radial = (
        momentum_grid(matter.hadrons),
        radial_functions(matter.hadrons, matter.eos, temperatures, matter.model),
    )

    def moment(source, degree, weight):
        sums = (radial[source, degree] * weight * grid.measure / grid.energy / matter.hadrons.degeneracy[:, None]).sum(
            (1, 2)
        )
        return np.interp(surface.temperature, temperatures, sums)

    energy = moment("equilibrium", 0, grid.energy) + surface.bulk * moment("bulk", 0, grid.energy)
    pressure = (moment("equilibrium", 1, grid.momentum) + surface.bulk * moment("bulk", 1, grid.momentum)) / 3
    fluid = matter.eos.at_temperature(surface.temperature)
    enthalpy = fluid.energy_density + fluid.pressure

    def flux(energy, pressure, shear_unit):
        t = boost(Flow(surface.u_x, surface.u_y), energy, pressure, shear_unit * Traceless(*surface[-3:]))
        return (t.tt * surface.normal_tau + t.tx * surface.normal_x + t.ty * surface.normal_y).sum()

    carried = flux(energy, pressure, 2 / 15 * moment("shear", 1, grid.momentum))
    crossing = flux(fluid.energy_density, fluid.pressure + surface.bulk * enthalpy, enthalpy)
    # By Gauss's theorem, a constant vector has no flux through a closed surface; its base is the fluid at tau_0.
    profile = lead_event(matter, 30).energy_density
    base = (matter.eos.at_energy_density(profile).temperature > matter.model.t_freeze_out).sum() * matter.model.dx**2
    gaps = [(surface.normal_tau / surface.tau).sum(dtype=float) / base - 1]
    gaps += [normal.sum(dtype=float) / np.abs(normal).sum() for normal in (surface.normal_x, surface.normal_y)]
    return [
        Result(
            "Energy of the hadrons, with both delta-f, against that crossing the surface", carried / crossing - 1, 0.01
        ),
        Result("Gap in the surface: net area over total area", largest(gaps), 1e-5, percent=False),
    ]

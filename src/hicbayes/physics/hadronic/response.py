"""The response table of one parameter point, and its product with the moments of a surface."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.hadronic.boost import FLOW_NODES, HARMONICS, PT, boost_operator
from hicbayes.physics.hadronic.decays import decay_operator
from hicbayes.physics.hadronic.gas import NODES
from hicbayes.physics.hadronic.moments import Cooling
from hicbayes.physics.hadronic.multipoles import COMPONENTS, SHAPES, TERMS
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.hadronic.thermal import radial_functions
from hicbayes.physics.medium.eos import EquationOfState
from hicbayes.physics.model import Model
from hicbayes.support.cache import cached_file
from hicbayes.support.source import code_digest

_ROOT_T_STEP = 0.006  # sqrt(GeV): nodes are 5 MeV apart at 150 MeV
_IDEAL = sum(term.source == "equilibrium" for term in TERMS)  # they come first
_GROUPS = slice(_IDEAL), slice(_IDEAL, len(TERMS)), slice(len(TERMS), None)  # of the components


def _stored(name: str, hadrons: HadronTable, build: Callable[[], np.ndarray]) -> np.ndarray:
    key = f"{name}-{hadrons.fingerprint}-{code_digest('physics.hadronic.decays', 'physics.hadronic.boost')}.npy"

    def save(path: Path) -> None:
        np.save(path, build())

    return np.load(cached_file(key, save), mmap_mode="r")


@functools.cache
def _operators(hadrons: HadronTable, device: Device) -> tuple[Array, Array]:
    """The decays and the boosts, which no parameter changes."""
    final = hadrons.final_charged
    decays = _stored("decays", hadrons, lambda: decay_operator(hadrons, final))
    boosts = _stored("boosts", hadrons, lambda: np.array([boost_operator(mass) for mass in hadrons.mass[final]]))
    return device.xp.asarray(decays), device.xp.asarray(boosts)


def temperature_nodes(coldest: float, t_chem: float, hottest: float) -> np.ndarray:
    """Rising, with one at t_chem, where the chemical potentials have a kink. The others do not move with it."""
    count = int((np.sqrt(hottest) - np.sqrt(coldest)) / _ROOT_T_STEP) + 2
    nodes = np.linspace(np.sqrt(coldest), np.sqrt(hottest), count) ** 2
    return np.unique(np.r_[nodes, t_chem].clip(coldest, hottest))


class Response:
    """dN/(dy dp_T) <exp(i n phi)> of each final charged species, for one charge state, per unit of each moment."""

    def __init__(self, hadrons: HadronTable, eos: EquationOfState, model: Model, device: Device):
        self._hadrons, self._eos, self._model, self._device = hadrons, eos, model, device
        nodes = temperature_nodes(model.coldest_freeze_out, eos.t_chem, model.t_freeze_out)
        self._nodes, self._tables = nodes[::-1], dict[int, Array]()
        # The ends reach a little further, as the surface's temperatures are rounded to float32.
        dense = np.unique(np.r_[nodes, eos.temperature[(eos.temperature > nodes[0]) & (eos.temperature < nodes[-1])]])
        dense = np.r_[dense[0] - 1e-6, dense, dense[-1] + 1e-6]
        place = np.interp(dense, nodes, np.arange(len(nodes))[::-1]).clip(0, len(nodes) - 1.0001)
        self.cooling = Cooling(dense, eos.at_temperature(dense).entropy_density, place)

    def _radial(self, temperature: np.ndarray) -> dict[tuple[str, int], Array]:
        """After the decays, as [final species, temperature, node]."""
        xp, final = self._device.xp, self._hadrons.final_charged
        # Per entropy the spectra change slowly with T, so few nodes are enough. The half is for one charge state.
        scale = 0.5 / self._eos.at_temperature(temperature).entropy_density[:, None, None]
        functions = radial_functions(self._hadrons, self._eos, temperature, self._model)
        keys = sorted(functions, key=lambda key: key[1])
        thermal = np.array([functions[key] * scale for key in keys], np.float32)
        thermal[np.abs(thermal) < 1e-20] = 0  # denormal numbers are slow
        if not self._model.decays:
            return dict(zip(keys, xp.asarray(thermal[:, :, final]).swapaxes(1, 2), strict=True))
        on_device, decayed = xp.asarray(thermal), []
        for degree, operator in enumerate(_operators(self._hadrons, self._device)[0]):
            own = on_device[slice(*np.searchsorted([key[1] for key in keys], [degree, degree + 1]))]
            product = own.reshape(-1, thermal[0, 0].size) @ operator.reshape(len(final) * NODES, -1).T
            decayed += list(product.reshape(-1, len(temperature), len(final), NODES).swapaxes(1, 2))
        return dict(zip(keys, decayed, strict=True))

    def table(self, depth: int) -> Array:
        """[species, harmonic, component, temperature, (flow, p_T)], for so many of the hottest nodes."""
        if depth not in self._tables:
            xp, boosts = self._device.xp, _operators(self._hadrons, self._device)[1]
            radial = self._radial(self._nodes[:depth])
            table = xp.empty((len(boosts), len(HARMONICS), len(COMPONENTS), depth, FLOW_NODES * len(PT)), np.float32)
            for index, (term, part) in enumerate(COMPONENTS):
                boost = boosts[:, SHAPES.index((term.degree, term.order, part))].reshape(*table.shape[:2], NODES, -1)
                xp.matmul(radial[term.source, term.degree][:, None], boost, out=table[:, :, index])
            self._tables[depth] = table
        return self._tables[depth]

    def products(self, moments: Array) -> Array:
        """[event, species, harmonic, (cos, sin), (f_0, the other real components, the imaginary ones), p_T]."""
        table = self.table(depth := min(moments.shape[1], len(self._nodes)))
        ordered = moments[:, :depth, ..., : len(COMPONENTS)].transpose(3, 0, 4, 5, 1, 2)
        ordered = self._device.xp.ascontiguousarray(ordered).reshape(
            len(HARMONICS), 2 * len(moments), len(COMPONENTS), -1
        )
        parts = [
            ordered[:, :, own].reshape(*ordered.shape[:2], -1) @ table[:, :, own].reshape(*table.shape[:2], -1, len(PT))
            for own in _GROUPS
        ]
        together = self._device.xp.stack(parts, axis=3).reshape(*table.shape[:2], len(moments), 2, len(parts), len(PT))
        return together.transpose(2, 0, 1, 3, 4, 5)

    def release(self) -> None:
        """Frees the tables, each of up to 100 MB."""
        self._tables.clear()


class Spectra(NamedTuple):
    """In 1/GeV."""

    viscous: np.ndarray  # complex [event, species, harmonic, p_T]: dN/(dy dp_T) <exp(i n phi)>
    ideal: np.ndarray  # [event, species, p_T]: dN/(dy dp_T) of the same surface without delta f


def spectra_of(products: np.ndarray) -> Spectra:
    ideal, corrections, imaginary = np.moveaxis(products[:, :, :, 0] + 1j * products[:, :, :, 1], 3, 0)
    return Spectra(ideal + corrections + 1j * imaginary, ideal[:, :, 0].real)

"""The response table of one parameter point, and its product with a freeze-out surface."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.evolution import EventFailure, Failure
from hicbayes.physics.freezeout.surface import Surface
from hicbayes.physics.hadronic.boost import FLOW_NODES, FLOW_STEP, HARMONICS, PT, boost_operator
from hicbayes.physics.hadronic.decays import decay_operator
from hicbayes.physics.hadronic.gas import NODES
from hicbayes.physics.hadronic.multipoles import COMPONENTS, SHAPES, TERMS, coefficients
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.hadronic.thermal import radial_functions
from hicbayes.physics.medium.eos import EquationOfState
from hicbayes.physics.model import Model
from hicbayes.support.cache import cached_file
from hicbayes.support.source import code_digest

_ROOT_T_STEP = 0.006  # sqrt(GeV): nodes are 5 MeV apart at 150 MeV
_IDEAL = sum(term.source == "equilibrium" for term, _ in COMPONENTS)  # they come first
_FACES_AT_ONCE = {"cpu": 1 << 13, "reference": 1 << 13, "gpu": 1 << 20}  # on a CPU, what fits the cache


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


class Spectra(NamedTuple):
    """In 1/GeV."""

    viscous: np.ndarray  # complex [event, species, harmonic, p_T]: dN/(dy dp_T) <exp(i n phi)>
    ideal: np.ndarray  # [event, species, p_T]: dN/(dy dp_T) of the same surface without delta f


class Response:
    """dN/(dy dp_T) <exp(i n phi)> of each final charged species, for one charge state, per unit of each moment."""

    def __init__(self, hadrons: HadronTable, eos: EquationOfState, model: Model, device: Device):
        self._device, xp = device, device.xp
        temperature = temperature_nodes(model.coldest_freeze_out, eos.t_chem, model.t_freeze_out)
        self._temperature = xp.asarray(temperature)
        # Per entropy the spectra change slowly with T, so few nodes are enough.
        self._entropy = xp.asarray(eos.temperature), xp.asarray(eos.entropy_density)
        scale = 0.5 / eos.at_temperature(temperature).entropy_density[:, None, None]  # a half for one charge state
        decays, boosts = _operators(hadrons, device)
        final = hadrons.final_charged
        radial = {}  # [species, temperature, node]
        for (source, degree), h in radial_functions(hadrons, eos, temperature, model).items():
            thermal = xp.asarray(np.where(np.abs(h * scale) > 1e-20, h * scale, 0), np.float32)  # no slow denormals
            if model.decays:
                decayed = thermal.reshape(len(temperature), -1) @ decays[degree].reshape(len(final) * NODES, -1).T
                radial[source, degree] = decayed.reshape(len(temperature), len(final), NODES).swapaxes(0, 1)
            else:
                radial[source, degree] = thermal[:, xp.asarray(final)].swapaxes(0, 1)
        shape = (len(final), len(HARMONICS), len(temperature), len(COMPONENTS), FLOW_NODES * len(PT))
        self._table = xp.empty(shape, np.float32)
        for index, (term, part) in enumerate(COMPONENTS):
            boost = boosts[:, SHAPES.index((term.degree, term.order, part))].reshape(*shape[:2], NODES, -1)
            xp.matmul(radial[term.source, term.degree][:, None], boost, out=self._table[:, :, :, index])

    def spectra(self, surface: Surface, events: int) -> Spectra:
        xp, nodes = self._device.xp, self._temperature
        if not len(surface.event):
            nothing = np.zeros((events, *self._table.shape[:2], len(PT)), np.complex64)
            return Spectra(nothing, nothing[:, :, 0].real)
        flow = xp.arcsinh(xp.arcsinh(xp.hypot(surface.u_x, surface.u_y))) / FLOW_STEP
        if flow.max() >= FLOW_NODES - 1:
            raise EventFailure(int(surface.event[flow.argmax()]), Failure.TOO_FAST)
        # The surface lies between the floor and the ceiling, which are the first and last nodes.
        heat = xp.interp(surface.temperature, nodes, xp.arange(len(nodes), dtype=float)).clip(
            None, len(nodes) - 1.000001
        )
        coldest = int(heat.min())
        table = self._table[:, :, coldest:]

        size = _FACES_AT_ONCE[self._device.name]
        moments = xp.zeros((events * table.shape[2] * FLOW_NODES, len(HARMONICS) * len(COMPONENTS) * 2), np.float32)
        for faces in (slice(start, start + size) for start in range(0, len(flow), size)):
            row = surface.event[faces] * table.shape[2] + heat[faces] - coldest
            self._accumulate(moments, row, flow[faces], self._face_moments(surface.take(faces)))
        by_bin = moments.reshape(events, -1, FLOW_NODES, len(HARMONICS), len(COMPONENTS), 2)
        by_harmonic = by_bin.transpose(3, 5, 0, 1, 4, 2).reshape(len(HARMONICS), 2 * events, -1)
        real, imaginary = np.split(
            self._device.to_host(by_harmonic @ table.reshape(*table.shape[:2], -1, len(PT))), 2, 2
        )
        ideal_moments = by_bin[:, :, :, 0, :_IDEAL, 0].transpose(1, 0, 3, 2).reshape(table.shape[2], events, -1)
        ideal = ideal_moments @ table[:, 0, :, :_IDEAL].reshape(len(table), table.shape[2], -1, len(PT))
        return Spectra(np.moveaxis(real + 1j * imaginary, 2, 0), self._device.to_host(ideal.sum(axis=1)).swapaxes(0, 1))

    def _face_moments(self, faces: Surface) -> Array:
        """Real [face, (harmonic, component, real or imaginary)]: the coefficients, times exp(i n phi) of the flow."""
        xp = self._device.xp
        u = xp.hypot(faces.u_x, faces.u_y)
        gamma = xp.sqrt(1 + u**2)
        direction = xp.where(u > 1e-12, (faces.u_x + 1j * faces.u_y) / xp.maximum(u, 1e-12), 1)
        entropy = xp.interp(faces.temperature, *self._entropy).astype(u.dtype)
        normal_tau, turned = (
            entropy * faces.normal_tau,
            entropy * (faces.normal_x + 1j * faces.normal_y) * direction.conj(),
        )
        values = coefficients(
            flux=gamma * normal_tau + u * turned.real,
            normal=u * normal_tau + gamma * turned.real + 1j * turned.imag,
            bulk=faces.bulk,
            shear=((faces.shear_xx - faces.shear_yy) / 2 + 1j * faces.shear_xy) * direction.conj() ** 2,
            shear_zz=-(faces.shear_xx + faces.shear_yy),
        )
        components = xp.empty((len(u), 1, len(COMPONENTS)), np.complex64)
        for index, (term, part) in enumerate(COMPONENTS):
            value = values[TERMS.index(term)]
            components[:, 0, index] = 1j * value.imag if part else value.real
        phases = [xp.ones_like(direction)]
        for _ in range(HARMONICS[-1]):
            phases.append(phases[-1] * direction)
        products = xp.stack([phases[n] for n in HARMONICS], axis=1).astype(np.complex64)[:, :, None] * components
        return products.view(np.float32).reshape(len(u), -1)

    def _accumulate(self, moments: Array, row: Array, column: Array, values: Array) -> None:
        """Add each face's values to the four bins around (row, column), with linear weights."""
        xp = self._device.xp
        low_row, low_column = row.astype(np.int32), column.astype(np.int32)
        a, b = (row - low_row).astype(np.float32), (column - low_column).astype(np.float32)
        weights = xp.stack([(1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b], axis=1)
        bins = (low_row * FLOW_NODES + low_column)[:, None] + xp.asarray([0, 1, FLOW_NODES, FLOW_NODES + 1], np.int32)
        first, last = int(bins.min()), int(bins.max()) + 1
        starts = xp.arange(0, bins.size + 1, 4, dtype=np.int32)
        spread = self._device.sparse.csc_matrix(
            (weights.ravel(), bins.ravel() - first, starts), (last - first, len(row))
        )
        moments[first:last] += spread @ values

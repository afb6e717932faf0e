"""The time of each event of a batch."""

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.hydro.scheme import Step
from hicbayes.physics.model import Model

_STEPS_AHEAD = 64  # that are planned, and sent to the device, at once


class Clock:
    """Each event has its own start, and takes the steps that it would take alone. Arrays are [event], in fm."""

    def __init__(self, start: np.ndarray, model: Model, device: Device):
        self._model, self._device = model, device
        self.steps = 0
        self.tau, self.lag = start, np.ones_like(start)  # at first both time levels are equal, so any lag will do

    def _plan(self) -> None:
        times, lags = [self.tau], [self.lag]
        for _ in range(_STEPS_AHEAD):  # early on, the longitudinal expansion sets the pace
            lags.append(self._model.courant * np.minimum(self._model.dx, 0.25 * times[-1]))
            times.append(times[-1] + lags[-1])
        tau, lag = self._times, self._lags = np.array(times), np.array(lags)
        first = Step(tau[:-1], lag[:-1], lag[1:], self._model.dx, tau[1:], 0.0)
        second = first._replace(tau=tau[1:], lag=lag[1:], mix=0.5)
        stages = np.stack([np.stack(np.broadcast_arrays(*stage), axis=-1) for stage in (first, second)], axis=1)
        self._stages = self._device.xp.asarray(np.ascontiguousarray(stages), self._device.real)

    def tick(self) -> Array:
        """Moves on by one step, and returns its [stage of Heun's method, event, field of Step] on the device."""
        if not (place := self.steps % _STEPS_AHEAD):
            self._plan()
        self.steps += 1
        self.tau, self.lag = self._times[place + 1], self._lags[place + 1]
        return self._stages[place]
